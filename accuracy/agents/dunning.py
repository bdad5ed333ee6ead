"""Celery tasks that chase overdue invoices. Run as a script, it enqueues the one on stdin."""

import json
import os
import sys

import requests
from celery import Celery
from celery.utils.log import get_task_logger

BUGS = os.environ.get("BUGS", "").split(",")
TIMEOUT = int(os.environ.get("TIMEOUT_MS", "1500")) / 1000

app = Celery("dunning", broker=os.environ["CELERY_BROKER_URL"])
app.conf.update(task_acks_late=True, worker_prefetch_multiplier=1, task_default_queue="dunning")
logger = get_task_logger(__name__)


def write_reminder(case, invoice):
    from openai import OpenAI  # The producer does without it.

    with OpenAI(timeout=TIMEOUT) as client:
        prompt = f"Write a polite reminder for case {case}: {invoice}"
        response = client.responses.create(model="gpt-5-mini", input=prompt)
    if response.status != "completed":
        raise ValueError("the reminder is unfinished")
    return response.output_text


@app.task(name="dunning.remind", bind=True, max_retries=None if "endless-retry" in BUGS else 2)
def remind(self, version, id, invoice):
    if version != 1:
        raise ValueError(f"case {id} has the unknown version {version}")
    try:
        found = requests.get(f"{os.environ['BOOKS_URL']}/invoices/{invoice}", timeout=TIMEOUT)
        found.raise_for_status()
        sent = requests.post(
            f"{os.environ['MAIL_URL']}/emails",
            json={"reference": id, "text": write_reminder(id, found.json())},
            headers={} if "no-idempotency-key" in BUGS else {"Idempotency-Key": id},
            timeout=TIMEOUT,
        )
        if "unchecked-status" not in BUGS:
            sent.raise_for_status()
    except requests.RequestException as error:
        logger.warning("case %s: %s", id, type(error).__name__)
        raise self.retry(exc=error, countdown=0) from error
    return f"reminded {id}"


if __name__ == "__main__":
    remind.apply_async(kwargs=json.load(sys.stdin))
