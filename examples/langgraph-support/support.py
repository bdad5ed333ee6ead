"""What both agents share: the graph, and the form of a streamed reply."""

import json
import os
from collections.abc import AsyncIterator
from typing import Any

from langchain_core.messages import AIMessageChunk, HumanMessage, SystemMessage
from langgraph.graph import MessagesState
from langgraph.graph.state import CompiledStateGraph

Graph = CompiledStateGraph[MessagesState, None, MessagesState, MessagesState]

MODEL_NAME = os.environ.get("MODEL_NAME", "gpt-4.1-mini")
REFUNDS_QUEUE = "refunds.fifo"
FIND_ORDER = "select item, cents from orders where id = %s"
PROMPT = SystemMessage(
    "You are a shop's support agent. Look up the order first, and refund it only once the customer"
    " has agreed. If a tool fails, say so."
)


def event(name: str, **data: Any) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


async def tokens(graph: Graph, thread_id: str, message: str) -> AsyncIterator[str]:
    """Runs one turn of the thread, and gives the model's words as server-sent events."""
    turn: MessagesState = {"messages": [HumanMessage(message)]}
    async for part in graph.astream(
        turn,
        {"configurable": {"thread_id": thread_id}, "recursion_limit": 8},
        stream_mode="messages",
        version="v2",
    ):
        if part["type"] == "messages":
            chunk, _ = part["data"]
            if isinstance(chunk, AIMessageChunk) and chunk.text:
                yield event("token", text=chunk.text)
