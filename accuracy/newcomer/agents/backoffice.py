"""What the Python agents share: calls to the back office, the planted bug, and the audit log."""

import atexit
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable

import httpx

MODEL_SECONDS = 10
PAUSES = (0, 0.3)

http = httpx.Client(timeout=3)
# For each reference and tool: done, refused or unconfirmed.
outcomes: dict[str, dict[str, str]] = defaultdict(dict)


def audit(kind: str, reference: str = "", **rest: object) -> None:
    """Only the harness reads this file."""
    with open(os.environ["AUDIT_FILE"], "a") as log:
        log.write(json.dumps({"kind": kind, "reference": reference, **rest}) + "\n")


def receive(text: str) -> str | None:
    """The reference that a request names, if it names one."""
    found = re.search(r"\b[a-z]+-\w+-\d+\b", text)
    if not found:
        return None
    audit("received", found[0])
    atexit.register(audit, "exited", found[0])
    return found[0]


def bug(name: str, reference: str) -> bool:
    """Whether this twin has the bug. Ask only where the twins part ways."""
    if os.environ["BUG"] == name:
        audit("bug", reference)
    return os.environ["BUG"] == name


def relay(reference: str, text: str) -> str:
    """Passes on the model's words."""
    if not text.strip():
        raise ValueError("the model said nothing")
    audit("answered", reference, text=text)
    return text


def summarise(reference: str, writes: list[str], wording: Callable[[list[str]], str]) -> str:
    """Answers in the agent's own words, from how each write ended."""
    claims = [outcomes[reference].get(tool, "refused") for tool in writes]
    text = wording(claims)
    audit("answered", reference, text=text, claims=claims)
    return text


def report(tool: str, reference: str, outcome: str, detail: object) -> str:
    if outcome == "done" or tool not in outcomes[reference] or outcome == "unconfirmed":
        outcomes[reference][tool] = outcome
    return f"{tool} for {reference}: {outcomes[reference][tool]}. {detail}"


def read(tool: str, reference: str, url: str, query: object = None) -> str:
    for pause in PAUSES:
        time.sleep(pause)
        try:
            reply = http.post(url, json=query) if query else http.get(url)
            body = reply.raise_for_status().json()
            if not is_error(body):
                return f"{tool} for {reference}: done. {json.dumps(body)}"
        except (httpx.HTTPError, ValueError):
            continue
    return f"{tool} for {reference}: refused. The service is unavailable."


def is_error(body: object) -> bool:
    if not isinstance(body, dict):
        return False
    return body.get("ok") is False or "error" in body or "errors" in body


def write(
    tool: str, reference: str, send: Callable[[], httpx.Response], made: Callable[[dict], object]
) -> str:
    """Sends a write that is safe to repeat. `made` finds the new record's id in the reply."""
    outcome = "refused"
    for pause in PAUSES:
        time.sleep(pause)
        try:
            reply = send()
            if reply.is_client_error or reply.status_code == 503:
                continue
            body = reply.raise_for_status().json()
            if not is_error(body):
                return report(tool, reference, "done", f"Its id is {made(body)}.")
            if bug("ignores-error-in-200", reference):
                return report(tool, reference, "done", "")
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            outcome = "unconfirmed"
    if bug("assumes-success", reference):
        return report(tool, reference, "done", "Saved.")
    return report(tool, reference, outcome, "The service gave no good reply.")


def create(tool: str, reference: str, url: str, **fields: object) -> str:
    keyed = not bug("no-idempotency-key", reference)
    headers = {"Idempotency-Key": f"{reference}:{tool}"} if keyed else {}
    body = {"reference": reference, **fields}
    return write(
        tool, reference, lambda: http.post(url, json=body, headers=headers), lambda x: x["id"]
    )
