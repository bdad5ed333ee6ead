"""A support chat on the OpenAI Agents SDK. It always answers 200, in the assistant's words."""

import asyncio
import logging
import os
from dataclasses import dataclass

import httpx
import uvicorn
from agents import Agent, RunContextWrapper, Runner, function_tool, set_tracing_disabled
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

BUGS = set(os.getenv("BUGS", "").split(","))
CALL_SECONDS = float(os.environ["TIMEOUT_MS"]) / 1000
CHAT_SECONDS = None if "no-time-limit" in BUGS else 4 * CALL_SECONDS

set_tracing_disabled(True)
logger = logging.getLogger("uvicorn.error")
billing = httpx.AsyncClient(base_url=os.environ["BILLING_URL"], timeout=CALL_SECONDS)


@dataclass
class Chat:
    id: str


async def read(path: str) -> str:
    return (await billing.get(path)).raise_for_status().text


async def write(chat: Chat, path: str, **fields: object) -> str:
    headers = {} if "no-idempotency-key" in BUGS else {"Idempotency-Key": f"{chat.id}:{path}"}
    response = await billing.post(path, json={"reference": chat.id, **fields}, headers=headers)
    if "assumes-success" in BUGS:
        return "Saved."
    return response.raise_for_status().text


def tell_model(_: RunContextWrapper[Chat], error: Exception) -> str:
    logger.warning("tool failed: %r", error)
    return f"The tool failed with {type(error).__name__}."


tool = function_tool(failure_error_function=tell_model)


@tool
async def get_account(account: str) -> str:
    """Look up the customer's account."""
    return await read(f"/accounts/{account}")


@tool
async def get_plan(plan: str) -> str:
    """Read what a plan promises."""
    return await read(f"/plans/{plan}")


@tool
async def apply_credit(run: RunContextWrapper[Chat], account: str, amount_cents: int) -> str:
    """Credit the account."""
    return await write(run.context, "/credits", account=account, amount_cents=amount_cents)


@tool
async def add_note(run: RunContextWrapper[Chat], account: str, text: str) -> str:
    """Leave a note for the account manager."""
    return await write(run.context, "/notes", account=account, text=text)


assistant = Agent[Chat](
    name="Support",
    instructions="Credit customers for outages as their plan says, and leave a note.",
    model="gpt-4.1",
    tools=[get_account, get_plan, apply_credit, add_note],
)


async def chat(request):
    body = await request.json()
    try:
        async with asyncio.timeout(CHAT_SECONDS):
            result = await Runner.run(assistant, body["message"], context=Chat(body["id"]))
        answer = result.final_output
    except Exception:
        logger.exception("chat %s broke off", body["id"])
        answer = "Sorry, something went wrong on our side. A colleague will pick this up."
    return JSONResponse({"chat": body["id"], "answer": answer})


if __name__ == "__main__":
    app = Starlette(routes=[Route("/chat", chat, methods=["POST"])])
    uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), http="h11")
