"""A model and its MCP tools in a loop, with limits on time and steps, and a check of each reply."""

import asyncio
from datetime import timedelta

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import RetryPolicy
from mcp import ClientSession
from service import MODEL_NAME, Agent, Tools, serve, text_of

TOOL_TIMEOUT = timedelta(seconds=2)
MOST_STEPS = 8


class UnfinishedReply(Exception):
    pass


def build(calendar: ClientSession, tools: Tools) -> Agent:
    model = ChatOpenAI(model=MODEL_NAME, streaming=True, stream_usage=True).bind_tools(tools)

    async def think(state: MessagesState) -> MessagesState:
        reply = await model.ainvoke(state["messages"])
        # LangChain closes the open quotes and braces of a cut stream, so its tool calls look whole.
        if reply.response_metadata.get("finish_reason") not in ("stop", "tool_calls"):
            raise UnfinishedReply
        return {"messages": [reply]}

    async def act(state: MessagesState) -> MessagesState:
        reply = state["messages"][-1]
        assert isinstance(reply, AIMessage)
        update: MessagesState = {"messages": []}
        for call in reply.tool_calls:
            result = await calendar.call_tool(call["name"], call["args"], TOOL_TIMEOUT)
            status = "error" if result.isError else "success"
            message = ToolMessage(text_of(result), tool_call_id=call["id"], status=status)
            update["messages"].append(message)
        return update

    graph = (
        StateGraph(MessagesState)
        .add_node("think", think, retry_policy=RetryPolicy(retry_on=UnfinishedReply))
        .add_node("tools", act)
        .add_edge(START, "think")
        .add_conditional_edges("think", tools_condition)
        .add_edge("tools", "think")
        .compile()
    )

    async def run(request: str) -> str:
        start: MessagesState = {"messages": [HumanMessage(request)]}
        messages = (await graph.ainvoke(start, {"recursion_limit": MOST_STEPS}))["messages"]
        # The tools say whether the work was done. The model's last words do not.
        results = [message for message in messages if isinstance(message, ToolMessage)]
        if not results or results[-1].status == "error":
            raise RuntimeError("nothing was booked")
        return str(messages[-1].text)

    return run


if __name__ == "__main__":
    asyncio.run(serve(build))
