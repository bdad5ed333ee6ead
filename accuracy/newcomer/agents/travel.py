"""An airline's rebooking chat on pydantic-ai. It keeps sessions, and streams its answer as SSE."""

import json
import logging
import os

import uvicorn
from backoffice import MODEL_SECONDS, create, read, receive, relay, summarise
from fastapi import FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI
from pydantic import BaseModel
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

BOOKINGS = os.environ["BOOKINGS_API_URL"]

client = AsyncOpenAI(timeout=MODEL_SECONDS, max_retries=1)
agent = Agent(
    OpenAIChatModel("gpt-4.1", provider=OpenAIProvider(openai_client=client)),
    instructions="Move disrupted passengers to the next flight, and give them a meal voucher.",
)
app = FastAPI()
sessions = {}


@agent.tool_plain
def get_booking(reference: str) -> str:
    """Look up the passenger's booking."""
    return read("get_booking", reference, f"{BOOKINGS}/orders/PNR4471")


@agent.tool_plain
def find_flights(reference: str) -> str:
    """List the flights that have seats."""
    return read("find_flights", reference, f"{BOOKINGS}/availability", {"route": "LIS-AMS"})


@agent.tool_plain
def rebook(reference: str) -> str:
    """Move the passenger to the next flight."""
    return create("rebook", reference, f"{BOOKINGS}/rebookings", flight="TP674")


@agent.tool_plain
def issue_voucher(reference: str) -> str:
    """Issue a meal voucher."""
    return create("issue_voucher", reference, f"{BOOKINGS}/vouchers", euros=15)


def wording(claims: list[str]) -> str:
    flight = {
        "done": "You are rebooked on TP674",
        "refused": "Your flight has not been changed",
        "unconfirmed": "I can't tell whether your flight was changed",
    }
    voucher = {
        "done": "your meal voucher has been issued",
        "refused": "no meal voucher was issued",
        "unconfirmed": "I can't tell whether the voucher was issued",
    }
    return f"{flight[claims[0]]}, and {voucher[claims[1]]}. The desk at gate 12 can help further."


class Message(BaseModel):
    session_id: str
    message: str


def event(**data: object) -> str:
    return f"data: {json.dumps(data)}\n\n"


async def answer(body: Message, reference: str):
    try:
        history = sessions.get(body.session_id)
        limits = UsageLimits(request_limit=9)
        text = ""
        async with agent.run_stream(
            body.message, message_history=history, usage_limits=limits
        ) as run:
            async for delta in run.stream_text(delta=True, debounce_by=None):
                text += delta
                yield event(delta=delta)
        if run.response.finish_reason != "stop":
            raise ValueError(f"the answer ended with {run.response.finish_reason}")
        relay(reference, text)
        sessions[body.session_id] = run.all_messages()
    except Exception as error:
        logging.warning("chat about %s broke off: %r", reference, error)
        lead = "\n\n(That message was cut off.) " if text else ""
        yield event(delta=lead + summarise(reference, ["rebook", "issue_voucher"], wording))
    yield event(done=True)


@app.post("/chat")
def chat(body: Message):
    reference = receive(body.message)
    if not reference:
        raise HTTPException(422, "Please quote your case number.")
    return StreamingResponse(answer(body, reference), media_type="text/event-stream")


uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]))
