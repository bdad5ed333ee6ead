"""A Celery worker that books an event. Run as a script, it is the producer."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from celery import Celery

app = Celery(broker=os.environ["JOBS_URL"], backend=os.environ.get("BACKEND"))
app.conf.task_default_queue = os.environ["QUEUE"]
app.conf.task_acks_late = "ACKS_LATE" in os.environ


def post(dependency: str, path: str, task: str, headers: dict[str, str]) -> None:
    body = json.dumps({"task": task}).encode()
    urlopen(Request(os.environ[dependency] + path, body, headers)).close()


def book(task: Any) -> None:
    if not isinstance(task, dict) or task.get("version") != 1:
        Path("rejected").write_text(repr(task))
        raise ValueError("rejected")
    time.sleep(float(os.environ.get("PAUSE", "0")))
    post("MODEL_URL", "/chat/completions", task["id"], {})
    once = {"Idempotency-Key": task["id"]} if "KEYED" in os.environ else {}
    post("CALENDAR_URL", "/events", task["id"], once)


app.task(book, name="book")

if __name__ == "__main__":
    app.send_task("book", args=[json.load(sys.stdin)])
