"""What both agents share: a session with the calendar, and POST /tasks on PORT."""

import logging
import os
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.types import CallToolResult, TextContent
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

Tools = list[dict[str, Any]]
Agent = Callable[[str], Awaitable[str]]

MODEL_NAME = os.environ.get("MODEL_NAME", "gpt-4.1-mini")


def text_of(result: CallToolResult) -> str:
    return "\n".join(part.text for part in result.content if isinstance(part, TextContent))


async def serve(build: Callable[[ClientSession, Tools], Agent]) -> None:
    # The path of the calendar's program. Under squall it is a stand-in, which starts the real one.
    program = StdioServerParameters(command=os.environ["CALENDAR_SERVER"])
    async with stdio_client(program) as pipes, ClientSession(*pipes) as calendar:
        await calendar.initialize()
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.inputSchema}
            for tool in (await calendar.list_tools()).tools
        ]
        agent = build(calendar, tools)

        async def handle(request: Request) -> PlainTextResponse:
            task = await request.json()
            try:
                return PlainTextResponse(await agent(task["request"]))
            except Exception as error:
                logging.error("gave up on %s: %r", task["id"], error)
                return PlainTextResponse("The meeting could not be booked.", status_code=502)

        app = Starlette(routes=[Route("/tasks", handle, methods=["POST"])])
        port = int(os.environ.get("PORT", "8400"))
        await uvicorn.Server(uvicorn.Config(app, port=port, log_level="warning")).serve()
