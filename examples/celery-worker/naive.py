"""A Celery worker that has a model summarise a ticket, and adds the summary to it as a note."""

import os
from typing import Any

import httpx
from celery import Celery
from openai import OpenAI

app = Celery(broker=os.environ["BROKER_URL"], backend=os.environ["BROKER_URL"])
model = OpenAI()
helpdesk = httpx.Client(base_url=os.environ["HELPDESK_URL"])


def summarise(text: str) -> str:
    completion = model.chat.completions.create(
        model=os.environ.get("MODEL_NAME", "gpt-4.1-mini"),
        messages=[{"role": "user", "content": f"Summarise this ticket in one line: {text}"}],
    )
    return completion.choices[0].message.content or ""


def triage(ticket: Any) -> None:
    note = {"ticket": ticket["id"], "summary": summarise(ticket["text"])}
    helpdesk.post("/notes", json=note).raise_for_status()


app.task(
    triage,
    name="triage",
    autoretry_for=(httpx.HTTPError,),
    max_retries=None,
    default_retry_delay=0.2,
)
