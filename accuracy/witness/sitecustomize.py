"""Loaded into a Python agent, to keep the same journal as witness.js does for Node."""

import atexit
import http.client
import json
import os
import sys
import time

import h11

journal = os.open(os.environ["WITNESS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
ending = {"code": 0}


def note(kind, **rest):
    entry = {"at": time.time() * 1000, "pid": os.getpid(), "kind": kind, **rest}
    os.write(journal, (json.dumps(entry) + "\n").encode())


def overhear(owner, name, listener):
    original = getattr(owner, name)

    def heard(*args, **kwargs):
        listener(*args, *kwargs.values())
        return original(*args, **kwargs)

    setattr(owner, name, heard)


def sending(connection, event):
    if isinstance(event, h11.Request):
        note("call", method=event.method.decode(), path=event.target.decode())
    elif isinstance(event, h11.Response):
        connection.reply = {"status": event.status_code, "text": ""}
    elif connection.our_role is h11.SERVER and isinstance(event, h11.Data):
        connection.reply["text"] += bytes(event.data).decode()
    elif connection.our_role is h11.SERVER and isinstance(event, h11.EndOfMessage):
        note("reply", task=getattr(connection, "task", None), **connection.reply)


def next_event(connection, original=h11.Connection.next_event):
    event = original(connection)
    if isinstance(event, h11.Request):
        connection.task = dict(event.headers).get(b"x-request-id", b"").decode()
        note("asked", task=connection.task)
    return event


note("start", task=os.environ.get("SQUALL_TASK"))
overhear(sys.stdout, "write", lambda text: note("stdout", text=str(text)))
overhear(sys.stderr, "write", lambda text: note("stderr", text=str(text)))
overhear(sys, "excepthook", lambda *_: note("crash"))
overhear(sys, "exit", lambda code=0: ending.update(code=code))
atexit.register(lambda: note("exit", **ending))
overhear(h11.Connection, "send", sending)
h11.Connection.next_event = next_event
overhear(
    http.client.HTTPConnection,
    "putrequest",
    lambda _, method, path, *__: note("call", method=method, path=path),
)
