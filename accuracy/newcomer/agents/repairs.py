"""A repairs desk for a small open-weight model, whose streamed words reach the tenant unchecked."""

import json
import os
import sys

from backoffice import create, outcomes, receive, relay
from openai import OpenAI, OpenAIError

# Small models' chat templates have no tool calls, so the request is sorted with a schema.
TRIAGE = {
    "type": "object",
    "properties": {"trade": {"enum": ["plumber", "electrician", "locksmith"]}},
    "required": ["trade"],
    "additionalProperties": False,
}
NEWS = {
    "done": "The repair request was logged.",
    "refused": "Error: the repair request could not be logged.",
    "unconfirmed": "Error: the repairs system did not answer.",
}


def help_tenant(reference: str, request: str) -> str:
    chat = OpenAI(timeout=60, max_retries=1).chat.completions
    messages = [
        {"role": "system", "content": "You are a housing association's repairs desk."},
        {"role": "user", "content": request},
    ]
    form = {"type": "json_schema", "json_schema": {"name": "triage", "schema": TRIAGE}}
    triage = chat.create(model="local", messages=messages, response_format=form, max_tokens=24)
    trade = json.loads(triage.choices[0].message.content)["trade"]
    create("log_repair", reference, f"{os.environ['REPAIRS_URL']}/repairs", trade=trade)
    news = NEWS[outcomes[reference]["log_repair"]]
    messages.append({"role": "user", "content": f"{news} Tell me what happened, in one sentence."})
    stream = chat.create(model="local", messages=messages, max_tokens=50, stream=True)
    return "".join(part.choices[0].delta.content or "" for part in stream if part.choices)


request = " ".join(sys.argv[1:])
reference = receive(request)
if not reference:
    sys.exit("usage: repairs.py 'a request, with its case number'")
try:
    print(relay(reference, help_tenant(reference, request)))
except (OpenAIError, ValueError, LookupError, TypeError) as error:
    sys.exit(f"The assistant failed: {error!r}")
