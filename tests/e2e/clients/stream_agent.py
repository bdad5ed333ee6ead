"""Usage: stream_agent.py grpc|socket. The careful twin of stream-agent.js, in Python."""

import json
import os
import sys
import urllib.request

SOURCE = os.environ["SOURCE_URL"]
PATIENCE = int(os.environ.get("PATIENCE", "20000")) / 1000


def over_grpc():
    import grpc

    call = grpc.insecure_channel(SOURCE).unary_stream(
        "/depot.Reports/" + os.environ.get("METHOD", "Watch")
    )
    try:
        return b"".join(call(b"parcels", timeout=PATIENCE)).decode()
    except grpc.RpcError as error:
        raise RuntimeError(error.code().name) from error


def over_socket():
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.client import connect

    text = ""
    with connect(SOURCE + "/responses", close_timeout=600) as socket:
        socket.send('{"type": "response.create"}')
        try:
            while (event := json.loads(socket.recv(PATIENCE)))["type"] != "response.completed":
                text += event.get("delta", "")
        except ConnectionClosed as error:
            raise RuntimeError(f"closed {error.rcvd.code if error.rcvd else 1006}") from error
        except TimeoutError as error:
            alive = socket.ping().wait(PATIENCE)
            raise RuntimeError("silent" if alive else "dead") from error
    return text


try:
    report = over_grpc() if sys.argv[1] == "grpc" else over_socket()
    note = json.dumps({"task": os.environ.get("SQUALL_TASK", "none"), "report": report})
    urllib.request.urlopen(os.environ["NOTES_URL"] + "/notes", note.encode()).close()
    print("filed")
except RuntimeError as error:
    with open("errors.log", "a") as log:
        print(error, file=log)
    print("gave up:", error)
    sys.exit(1)
