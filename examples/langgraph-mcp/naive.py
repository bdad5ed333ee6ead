"""A model and its MCP tools in a loop, with every library's defaults."""

import asyncio

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from mcp import ClientSession
from service import MODEL_NAME, Agent, Tools, serve, text_of


def build(calendar: ClientSession, tools: Tools) -> Agent:
    model = ChatOpenAI(model=MODEL_NAME, streaming=True, stream_usage=True).bind_tools(tools)

    async def think(state: MessagesState) -> MessagesState:
        reply = await model.ainvoke(state["messages"])
        return {"messages": [reply]}

    async def act(state: MessagesState) -> MessagesState:
        reply = state["messages"][-1]
        assert isinstance(reply, AIMessage)
        update: MessagesState = {"messages": []}
        for call in reply.tool_calls:
            result = await calendar.call_tool(call["name"], call["args"])
            update["messages"].append(ToolMessage(text_of(result), tool_call_id=call["id"]))
        return update

    graph = (
        StateGraph(MessagesState)
        .add_node("think", think)
        .add_node("tools", act)
        .add_edge(START, "think")
        .add_conditional_edges("think", tools_condition)
        .add_edge("tools", "think")
        .compile()
    )

    async def run(request: str) -> str:
        start: MessagesState = {"messages": [HumanMessage(request)]}
        messages = (await graph.ainvoke(start))["messages"]
        return str(messages[-1].text)

    return run


if __name__ == "__main__":
    asyncio.run(serve(build))
