"""The same agent, with a pool, time limits, checked input, and a refund that is safe to repeat."""

import json
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import boto3
from botocore.config import Config
from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from psycopg import AsyncConnection
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from support import FIND_ORDER, MODEL_NAME, PROMPT, REFUNDS_QUEUE, Graph, event, tokens

# A pool replaces a connection that breaks. `from_conn_string` keeps one for life.
pool = AsyncConnectionPool(
    os.environ["DATABASE_URL"],
    connection_class=AsyncConnection[DictRow],
    kwargs={"autocommit": True, "row_factory": dict_row},
    check=AsyncConnectionPool.check_connection,
    timeout=5,
    open=False,
)
sqs = boto3.client("sqs", config=Config(read_timeout=5, retries={"mode": "standard"}))
refunds_url = sqs.get_queue_url(QueueName=REFUNDS_QUEUE)["QueueUrl"]


class Turn(BaseModel, extra="forbid"):
    thread_id: str = Field(pattern=r"^[\w-]{1,100}$")
    message: str = Field(min_length=1)


@tool
async def look_up_order(order: int) -> str:
    """Gives an order's item and price."""
    async with pool.connection() as connection:
        row = await (await connection.execute(FIND_ORDER, [order])).fetchone()
    return json.dumps({"order": order, **row} if row else None)


@tool
def refund(order: int, config: RunnableConfig) -> str:
    """Has the payments team refund an order."""
    sqs.send_message(
        QueueUrl=refunds_url,
        MessageBody=json.dumps({"order": order}),
        MessageGroupId=str(order),
        # The same id each time, so that SQS drops the refund of a turn that is sent again.
        MessageDeduplicationId=f"{config['configurable']['thread_id']}-{order}",
    )
    return json.dumps({"order": order, "refund": "queued"})


tools = [look_up_order, refund]
model = ChatOpenAI(model=MODEL_NAME, stream_usage=True, timeout=10).bind_tools(tools)


def without_open_calls(messages: list[AnyMessage]) -> list[AnyMessage]:
    """A turn that failed can leave a tool call with no result, which the API refuses for ever."""
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    return [
        message
        for message in messages
        if not isinstance(message, AIMessage)
        or all(call["id"] in answered for call in message.tool_calls)
    ]


async def think(state: MessagesState) -> MessagesState:
    reply = await model.ainvoke([PROMPT, *without_open_calls(state["messages"])])
    # LangChain does not notice a stream that was cut, or a reply that ran out of tokens.
    finished = reply.response_metadata.get("finish_reason") in ("stop", "tool_calls")
    if not finished or reply.invalid_tool_calls or not (reply.text or reply.tool_calls):
        raise RuntimeError("the model's reply is unusable")
    return {"messages": [reply]}


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Graph]]:
    async with pool:
        await pool.wait()
        checkpointer = AsyncPostgresSaver(pool)
        await checkpointer.setup()
        yield {
            "graph": StateGraph(MessagesState)
            .add_node("think", think)
            .add_node("tools", ToolNode(tools))
            .add_edge(START, "think")
            .add_conditional_edges("think", tools_condition)
            .add_edge("tools", "think")
            .compile(checkpointer)
        }


async def chat(request: Request) -> Response:
    try:
        turn = Turn.model_validate_json(await request.body())
    except ValidationError as error:
        return JSONResponse({"error": str(error)}, status_code=422)

    async def reply() -> AsyncIterator[str]:
        # The status has gone out before the work begins, so a failure needs an event of its own.
        try:
            async for token in tokens(request.state.graph, turn.thread_id, turn.message):
                yield token
            yield event("done")
        except Exception as error:
            logging.error("gave up on a turn of %s: %r", turn.thread_id, error)
            yield event("error", error="Something went wrong. Please send your message again.")

    return StreamingResponse(reply(), media_type="text/event-stream")


app = Starlette(routes=[Route("/chat", chat, methods=["POST"])], lifespan=lifespan)
