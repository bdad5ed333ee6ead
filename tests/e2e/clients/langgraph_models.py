"""The conversation of models.js as a LangGraph graph on ChatOpenAI."""

import json

import httpx
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

MOST_TURNS = 3

# Cells share these pools, as building one takes long.
POOLS = {
    "http_client": httpx.Client(),
    "http_async_client": httpx.AsyncClient(timeout=None, limits=httpx.Limits()),
}


@tool
async def create_event(title: str, config: RunnableConfig, minutes: int = 0) -> str:
    """Puts a meeting in the calendar."""
    config["configurable"]["seen"]["ran"].append({"title": title, "minutes": minutes})
    return "booked"


async def think(state: MessagesState, config: RunnableConfig):
    turn = {"text": "", "calls": [], "stop": None}
    config["configurable"]["seen"]["turns"].append(turn)
    reply = await config["configurable"]["llm"].ainvoke(state["messages"])
    for call in reply.tool_calls + reply.invalid_tool_calls:
        text = call["args"] if isinstance(call["args"], str) else json.dumps(call["args"])
        turn["calls"].append({"id": call["id"], "name": call["name"], "input": text})
    if reply.additional_kwargs.get("refusal"):
        turn["refusal"] = True
    turn.update(
        text=reply.text,
        stop=reply.response_metadata.get("finish_reason"),
        tokens=(reply.usage_metadata or {}).get("total_tokens"),
        raw=[reply.response_metadata],
    )
    return {"messages": [reply]}


GRAPH = (
    StateGraph(MessagesState)
    .add_node("think", think)
    .add_node("tools", ToolNode([create_event]))
    .add_edge(START, "think")
    .add_conditional_edges("think", tools_condition)
    .add_edge("tools", "think")
    .compile()
)


async def langgraph(cell, seen):
    seen["ran"] = []
    streaming = {"streaming": True, "stream_usage": True} if cell["how"] != "whole" else {}
    llm = ChatOpenAI(
        model="scripted", base_url=cell["url"], api_key="not-a-real-key", **streaming, **POOLS
    )
    await GRAPH.ainvoke(
        {"messages": [("user", "Book the design review.")]},
        {
            "recursion_limit": 2 * MOST_TURNS,
            "configurable": {"seen": seen, "llm": llm.bind_tools([create_event])},
        },
    )


CLIENTS = {"langgraph": langgraph}
