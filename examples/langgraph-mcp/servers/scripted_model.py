"""A script, not a language model, that streams Chat Completions on PORT.

It calls create_event until that succeeds, and then repeats what the tool said.
"""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

ARGUMENTS = ['{"title": "Design rev', 'iew", "minutes"', ": 30}"]
USAGE = {"prompt_tokens": 60, "completion_tokens": 15, "total_tokens": 75}


def answer(messages: list[Json]) -> tuple[list[Json], str]:
    """The deltas of the reply, and why it ends."""
    last = messages[-1]
    if last["role"] == "tool" and last["content"].startswith("Booked"):
        return [{"content": last["content"]}], "stop"
    named = {"name": "create_event", "arguments": ""}
    pieces: list[Json] = [{"id": f"call_{len(messages)}", "type": "function", "function": named}]
    pieces += [{"function": {"arguments": text}} for text in ARGUMENTS]
    return [{"tool_calls": [{"index": 0, **piece}]} for piece in pieces], "tool_calls"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        deltas, reason = answer(request["messages"])
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for delta in [{"role": "assistant"}, *deltas]:
            self.send_chunk(choices=[{"index": 0, "delta": delta, "finish_reason": None}])
        self.send_chunk(choices=[{"index": 0, "delta": {}, "finish_reason": reason}])
        self.send_chunk(choices=[], usage=USAGE)
        self.send_piece("data: [DONE]\n\n")
        self.send_piece("")

    def send_chunk(self, **fields: Any) -> None:
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": "scripted"}
        self.send_piece(f"data: {json.dumps(head | fields)}\n\n")

    def send_piece(self, text: str) -> None:
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
