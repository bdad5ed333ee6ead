"""Books an interview: a LangGraph loop over a calendar's MCP server, which it starts itself."""

import asyncio
import json
import os
import sys
from datetime import timedelta

from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.stdio import stdio_client

bugs = os.environ.get("BUGS", "")
patience = timedelta(milliseconds=int(os.environ["TIMEOUT_MS"]))


def build_graph(calendar, tools, booked):
    llm = ChatOpenAI(model="gpt-4.1", timeout=patience.total_seconds() * 2, max_retries=2)
    llm = llm.bind_tools([{"name": t.name, "parameters": t.inputSchema} for t in tools])

    async def think(state):
        return {"messages": [await llm.ainvoke(state["messages"])]}

    async def use(call):
        limit = None if "no-tool-timeout" in bugs else patience
        try:
            result = await calendar.call_tool(call["name"], call["args"], limit)
        except McpError as error:
            return f"Error: {error}"
        if result.isError:
            return f"Error: {result.content[0].text}"
        booked.add(call["name"])
        return result.content[0].text

    async def act(state):
        replies = []
        for call in state["messages"][-1].tool_calls:
            repeated = call["name"] in booked and "obeys-repeats" not in bugs
            content = "Already done." if repeated else await use(call)
            print(f"  [{call['name']}] {content[:70]}", file=sys.stderr)
            replies.append(ToolMessage(content, tool_call_id=call["id"]))
        return {"messages": replies}

    graph = StateGraph(MessagesState)
    graph.add_node(think)
    graph.add_node(act)
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", lambda s: "act" if s["messages"][-1].tool_calls else END)
    graph.add_edge("act", "think")
    return graph.compile()


async def book(request):
    booked = set()
    server = StdioServerParameters(command=os.environ["CALENDAR_MCP"])
    async with stdio_client(server) as pipes, ClientSession(*pipes) as calendar:
        await calendar.initialize()
        graph = build_graph(calendar, (await calendar.list_tools()).tools, booked)
        prompt = f"Book an interview with {request['candidate']}, reference {request['id']}."
        state = await graph.ainvoke({"messages": [("user", prompt)]}, {"recursion_limit": 24})
    return "send_invite" in booked or "always-booked" in bugs, state["messages"][-1].content


def main():
    try:
        complete, summary = asyncio.run(book(json.load(sys.stdin)))
    except Exception as error:
        complete, summary = False, repr(error)
    if not complete:
        print(summary, file=sys.stderr)
    print("RESULT: booked" if complete else "RESULT: needs-recruiter")


main()
