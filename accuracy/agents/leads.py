"""Enriches sales leads from a Redis stream. What it cannot enrich goes to a person's queue."""

import json
import os
import time
from urllib.error import URLError
from urllib.request import Request, urlopen

import openai
import redis

STREAM, GROUP, CONSUMER = "leads", "enrichers", "enricher-1"
BUGS = os.environ.get("BUGS", "").split(",")
TIMEOUT = int(os.environ["TIMEOUT_MS"]) / 1000

broker = redis.Redis.from_url(os.environ["REDIS_URL"])
completions = openai.OpenAI(timeout=TIMEOUT, max_retries=1).chat.completions


def say(event, **fields):
    print(json.dumps({"ts": round(time.time(), 3), "event": event, **fields}), flush=True)


def crm(path, body=None):
    data = body and json.dumps(body).encode()
    request = Request(os.environ["CRM_URL"] + path, data, {"Content-Type": "application/json"})
    with urlopen(request, timeout=TIMEOUT) as response:
        return json.load(response)


def ensure_contact(lead, text):
    for pause in (0.2, 0.6, None):
        try:
            if "never-looks" in BUGS or not crm(f"/contacts?reference={lead['id']}")["data"]:
                crm("/contacts", {"reference": lead["id"], "text": text})
            return
        except (URLError, OSError) as error:
            if pause is None:
                raise
            say("crm_retry", lead=lead["id"], error=str(error))
            time.sleep(pause)


def enrich(lead):
    company = crm(f"/companies/{lead['domain']}")
    prompt = f"Brief the sales team on lead {lead['id']}: {company}"
    messages = [{"role": "user", "content": prompt}]
    choice = completions.create(model="gpt-4.1-mini", messages=messages).choices[0]
    if choice.finish_reason != "stop" and "ignores-length" not in BUGS:
        raise ValueError(f"the briefing ended with {choice.finish_reason}")
    ensure_contact(lead, choice.message.content)


def handle(raw):
    try:
        lead = json.loads(raw)
        if lead["version"] != 1 or not isinstance(lead["domain"], str):
            raise ValueError("unknown schema")
    except (ValueError, KeyError, TypeError) as error:
        if "drops-bad-messages" not in BUGS:
            broker.xadd("leads:dead", {"data": raw, "error": repr(error)})
        return
    try:
        enrich(lead)
    except Exception as error:
        broker.xadd("leads:manual", {"lead": lead["id"], "error": repr(error)})
        say("lead_handed_over", lead=lead["id"], error=repr(error))
    else:
        say("lead_enriched", lead=lead["id"])


def main():
    try:
        broker.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
    except redis.ResponseError:
        say("group_exists")
    cursor = "0"  # What an earlier life left pending comes first.
    while True:
        batches = broker.xreadgroup(GROUP, CONSUMER, {STREAM: cursor}, count=1, block=2000)
        entries = batches[0][1] if batches else []
        if not entries:
            cursor = ">"
        for entry, fields in entries:
            if "acks-first" in BUGS:
                broker.xack(STREAM, GROUP, entry)
            handle(fields.get(b"data", b""))
            broker.xack(STREAM, GROUP, entry)


if __name__ == "__main__":
    main()
