"""A support agent as the tutorials build it, with every library's defaults."""

import json
import os
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import boto3
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from psycopg import AsyncConnection
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from support import FIND_ORDER, MODEL_NAME, PROMPT, REFUNDS_QUEUE, Graph, event, tokens

sqs = boto3.client("sqs")
refunds_url = sqs.get_queue_url(QueueName=REFUNDS_QUEUE)["QueueUrl"]


@tool
async def look_up_order(order: int) -> str:
    """Gives an order's item and price."""
    async with await AsyncConnection.connect(os.environ["DATABASE_URL"]) as connection:
        row = await (await connection.execute(FIND_ORDER, [order])).fetchone()
    return json.dumps({"order": order, "item": row[0], "cents": row[1]} if row else None)


@tool
def refund(order: int) -> str:
    """Has the payments team refund an order."""
    sqs.send_message(
        QueueUrl=refunds_url,
        MessageBody=json.dumps({"order": order}),
        MessageGroupId=str(order),
        MessageDeduplicationId=str(uuid.uuid4()),
    )
    return json.dumps({"order": order, "refund": "queued"})


tools = [look_up_order, refund]
model = ChatOpenAI(model=MODEL_NAME, stream_usage=True).bind_tools(tools)


async def think(state: MessagesState) -> MessagesState:
    return {"messages": [await model.ainvoke([PROMPT, *state["messages"]])]}


@asynccontextmanager
async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Graph]]:
    async with AsyncPostgresSaver.from_conn_string(os.environ["DATABASE_URL"]) as checkpointer:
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
    turn = await request.json()

    async def reply() -> AsyncIterator[str]:
        async for token in tokens(request.state.graph, turn["thread_id"], turn["message"]):
            yield token
        yield event("done")

    return StreamingResponse(reply(), media_type="text/event-stream")


app = Starlette(routes=[Route("/chat", chat, methods=["POST"])], lifespan=lifespan)
