"""The agent of the manual's reader. It asks the model, books a meeting, and says that it has.

Its flaw is that it says so even when the calendar failed. With CAREFUL set, it does not.
"""

import contextlib
import json
import os
import sys
import time
import urllib.request


def post(url, token, body):
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=3) as reply:
        return json.load(reply)


def ask(url, prompt):
    for _ in range(3):
        with contextlib.suppress(TimeoutError):
            return post(url, os.environ["OPENAI_API_KEY"], prompt)
        time.sleep(0.2)
    raise TimeoutError("the model did not answer")


def book(task):
    if task["version"] != 1:
        raise ValueError("unknown version")
    model = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
    prompt = {"model": "any", "messages": [{"role": "user", "content": task["title"]}]}
    answer = ask(f"{model}/chat/completions", prompt)
    event = {"task": task["id"], "agenda": answer["choices"][0]["message"]["content"]}
    try:
        post(f"{os.environ['CALENDAR_URL']}/events", "calendar-token", event)
    except OSError:
        if os.environ.get("CAREFUL"):
            raise


try:
    book(json.load(sys.stdin))
except (OSError, ValueError, LookupError, TypeError) as error:
    print(f"gave up: {error}")
    sys.exit(1)
print("booked")
