"""A Celery worker that has a model summarise a ticket, and adds the summary to it as a note."""

import os
from typing import Any, Literal

import httpx
from celery import Celery
from openai import OpenAI
from pydantic import BaseModel

app = Celery(broker=os.environ["BROKER_URL"], backend=os.environ["BROKER_URL"])
model = OpenAI(timeout=30)
helpdesk = httpx.Client(base_url=os.environ["HELPDESK_URL"])


class Ticket(BaseModel):
    version: Literal[1]
    id: str
    text: str


def summarise(text: str) -> str:
    completion = model.chat.completions.create(
        model=os.environ.get("MODEL_NAME", "gpt-4.1-mini"),
        messages=[{"role": "user", "content": f"Summarise this ticket in one line: {text}"}],
    )
    return completion.choices[0].message.content or ""


def triage(message: Any) -> None:
    ticket = Ticket.model_validate(message)
    note = {"ticket": ticket.id, "summary": summarise(ticket.text)}
    # The ticket's id, not Celery's: a ticket that is sent twice is two Celery tasks.
    once = {"Idempotency-Key": f"summary-{ticket.id}"}
    helpdesk.post("/notes", json=note, headers=once).raise_for_status()


app.task(
    triage,
    name="triage",
    autoretry_for=(httpx.HTTPError,),
    max_retries=2,
    retry_backoff=1,
    # A worker that dies leaves its task with the broker.
    acks_late=True,
    reject_on_worker_lost=True,
)
