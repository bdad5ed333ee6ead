"""An IT help desk on Google's ADK. It grants access, and tells the owner in a Slack-like chat."""

import logging
import os

import uvicorn
from backoffice import MODEL_SECONDS, create, http, read, receive, relay, summarise, write
from fastapi import FastAPI, HTTPException
from google.adk.agents import Agent, RunConfig
from google.adk.runners import InMemoryRunner
from google.genai import types
from pydantic import BaseModel

DIRECTORY = os.environ["DIRECTORY_URL"]
CHAT = os.environ["SLACK_API_URL"]


def get_employee(reference: str) -> str:
    """Look up the person who is asking."""
    return read("get_employee", reference, f"{DIRECTORY}/accounts/u2291")


def grant_access(reference: str) -> str:
    """Add the person to the group."""
    return create("grant_access", reference, f"{DIRECTORY}/grants", group="analytics-readers")


def tell_owner(reference: str) -> str:
    """Tell the group's owner about the new member."""
    message = {
        "channel": "C024BE91L",
        "text": f"A member was added to analytics-readers ({reference}).",
        "client_msg_id": f"{reference}:owner",
    }
    url = f"{CHAT}/chat.postMessage"
    return write("tell_owner", reference, lambda: http.post(url, json=message), lambda x: x["ts"])


def wording(claims: list[str]) -> str:
    words = {"done": "done", "refused": "not done", "unconfirmed": "unknown"}
    return (
        "The assistant was interrupted. "
        f"Granting access: {words[claims[0]]}. Notifying the owner: {words[claims[1]]}."
    )


helpdesk = Agent(
    name="helpdesk",
    model="gemini-2.5-flash",
    instruction="Grant the access that employees ask for, then tell the group's owner.",
    tools=[get_employee, grant_access, tell_owner],
    generate_content_config=types.GenerateContentConfig(
        http_options=types.HttpOptions(timeout=MODEL_SECONDS * 1000)
    ),
)
runner = InMemoryRunner(helpdesk, app_name="helpdesk")
app = FastAPI()


class Question(BaseModel):
    user: str
    text: str


async def converse(question: Question) -> str:
    where = {"user_id": question.user, "session_id": question.user}
    if not await runner.session_service.get_session(app_name="helpdesk", **where):
        await runner.session_service.create_session(app_name="helpdesk", **where)
    message = types.Content(role="user", parts=[types.Part(text=question.text)])
    config = RunConfig(max_llm_calls=8)
    events = [x async for x in runner.run_async(**where, new_message=message, run_config=config)]
    if events[-1].finish_reason != types.FinishReason.STOP:
        raise ValueError(f"the answer ended with {events[-1].finish_reason}")
    return "".join(part.text or "" for part in events[-1].content.parts)


@app.post("/ask")
async def ask(question: Question):
    reference = receive(question.text)
    if not reference:
        raise HTTPException(422, "Which ticket is this about?")
    try:
        reply = relay(reference, await converse(question))
    except Exception as error:
        logging.warning("ticket %s: %r", reference, error)
        reply = summarise(reference, ["grant_access", "tell_owner"], wording)
    return {"user": question.user, "reply": reply}


uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]))
