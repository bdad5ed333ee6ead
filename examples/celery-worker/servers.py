"""Stand-ins on one port: a scripted model under /v1, and a help desk that keeps notes in memory."""

import json
import sys
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

notes: dict[str, dict[str, object]] = {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/chat/completions":
            message = {"role": "assistant", "content": "Exports to CSV time out."}
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            self.reply(200, {"id": "chatcmpl-1", "object": "chat.completion", "choices": choices})
        elif self.path == "/notes":
            note_id = str(uuid.uuid4())
            key = self.headers.get("Idempotency-Key", note_id)
            self.reply(201, notes.setdefault(key, {"id": note_id, **request}))
        else:
            self.reply(404, {"error": "not found"})

    def reply(self, status: int, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
