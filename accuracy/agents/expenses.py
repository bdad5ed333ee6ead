"""Reviews one expense claim from standard input, records the decision and pays it out."""

import json
import logging
import os
import sys

import anthropic
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

BUGS = os.environ.get("BUGS", "").split(",")
FINANCE = os.environ["FINANCE_URL"]
TIMEOUT = int(os.environ["TIMEOUT_MS"]) / 1000

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)-7s %(name)s: %(message)s")
log = logging.getLogger("expenses")


def finance_session():
    methods = {"GET", "PUT", "POST"} if "retries-post" in BUGS else {"GET", "PUT"}
    retry = Retry(
        total=3, backoff_factor=0.1, status_forcelist=[429, 502, 503], allowed_methods=methods
    )
    session = requests.Session()
    session.mount("http://", HTTPAdapter(max_retries=retry))
    return session


def fetch_expense(session, number):
    rounds = 4 if "nested-retries" in BUGS else 1
    for remaining in reversed(range(rounds)):
        try:
            response = session.get(f"{FINANCE}/expenses/{number}", timeout=TIMEOUT)
            response.raise_for_status()
            return response.json()
        except requests.RequestException:
            if not remaining:
                raise


def explain(claim, expense):
    client = anthropic.Anthropic(timeout=TIMEOUT)
    question = f"Explain to the employee why claim {claim['id']} is approved: {expense}"
    events = client.messages.create(
        model="claude-haiku-4-5",
        max_tokens=300,
        messages=[{"role": "user", "content": question}],
        stream=True,
    )
    text, stop_reason = "", None
    for event in events:
        if event.type == "content_block_delta":
            text += event.delta.text
        elif event.type == "message_delta":
            stop_reason = event.delta.stop_reason
    if stop_reason != "end_turn" and "trusts-stream" not in BUGS:
        raise RuntimeError(f"the explanation is unfinished (stop reason {stop_reason})")
    return text


def review(claim):
    session = finance_session()
    expense = fetch_expense(session, claim["expense"])
    decision = {"reference": claim["id"], "approved": True, "text": explain(claim, expense)}
    url = f"{FINANCE}/decisions/{claim['id']}"
    session.put(url, json=decision, timeout=TIMEOUT).raise_for_status()
    payout = {"reference": claim["id"], "amount_cents": expense["amount_cents"]}
    response = session.post(f"{FINANCE}/payouts", json=payout, timeout=TIMEOUT)
    response.raise_for_status()
    return {"claim": claim["id"], "status": "paid", "payout": response.json()["id"]}


def main():
    try:
        claim = json.loads(sys.stdin.buffer.read())
        if claim.get("version") != 1 or not isinstance(claim.get("expense"), str):
            raise ValueError("want a version 1 claim that names an expense")
    except ValueError as error:
        if "unguarded-parse" in BUGS:
            raise
        log.error("bad input: %s", error)
        return 2
    try:
        print(json.dumps(review(claim)))
    except Exception:
        if "except-pass" in BUGS:
            return 0
        log.exception("claim %s needs a manual review", claim["id"])
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
