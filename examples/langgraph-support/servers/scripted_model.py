"""A script, not a language model, that streams Chat Completions.

It looks up the order that the customer names, and refunds it when they say yes.
"""

import json
import re
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]

USAGE = {"prompt_tokens": 90, "completion_tokens": 20, "total_tokens": 110}


def say(text: str) -> tuple[list[Json], str]:
    return [{"content": word} for word in re.findall(r"\S+\s*", text)], "stop"


def call(name: str, order: str, call_id: str) -> tuple[list[Json], str]:
    function = {"name": name, "arguments": ""}
    pieces: list[Json] = [{"id": call_id, "type": "function", "function": function}]
    pieces += [{"function": {"arguments": text}} for text in ('{"order": ', order, "}")]
    return [{"tool_calls": [{"index": 0, **piece}]} for piece in pieces], "tool_calls"


def answer(messages: list[Json]) -> tuple[list[Json], str]:
    """The deltas of the reply, and why it ends."""
    last = messages[-1]
    asked = [str(message["content"]) for message in messages if message["role"] == "user"]
    orders = re.findall(r"order (\d+)", " ".join(asked))
    if not orders:
        return say("Sorry, I could not find your order. What is its number?")
    if last["role"] == "user":
        name = "refund" if asked[-1].startswith("Yes") else "look_up_order"
        return call(name, orders[-1], f"call_{len(messages)}")
    if '"refund": "queued"' in last["content"]:
        return say(f"I have refunded order {orders[-1]}. The money will reach you in three days.")
    if '"item"' in last["content"]:
        return say(f"I found your {json.loads(last['content'])['item']}. Would you like a refund?")
    return say("Sorry, I could not do that. Please try again later.")


def has_open_call(messages: list[Json]) -> bool:
    answered = {message.get("tool_call_id") for message in messages}
    calls = [one for message in messages for one in message.get("tool_calls", [])]
    return any(one["id"] not in answered for one in calls)


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        # The real API has this rule too.
        if has_open_call(messages):
            error = {"type": "invalid_request_error", "message": "A tool call has no result."}
            self.reply(400, "application/json", [json.dumps({"error": error})])
            return
        deltas, reason = answer(messages)
        choices = [{"delta": delta} for delta in [{"role": "assistant"}, *deltas]]
        choices.append({"delta": {}})
        chunks: list[Json] = [
            {"choices": [{"index": 0, "finish_reason": None if one["delta"] else reason, **one}]}
            for one in choices
        ]
        chunks.append({"choices": [], "usage": USAGE})
        head = {"id": f"chatcmpl-{len(messages)}", "object": "chat.completion.chunk"}
        data = [json.dumps(head | {"model": "scripted"} | chunk) for chunk in chunks] + ["[DONE]"]
        self.reply(200, "text/event-stream", [f"data: {text}\n\n" for text in data])

    def reply(self, status: int, content_type: str, pieces: list[str]) -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in [*pieces, ""]:
            data = piece.encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, format: str, *args: Any) -> None:
        pass
