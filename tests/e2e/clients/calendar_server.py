"""Usage: calendar_server.py [PORT]. The calendar on Python's FastMCP: stdio, or HTTP on PORT."""

import sys

import uvicorn
from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations
from pydantic import BaseModel

port = int(sys.argv[1]) if len(sys.argv) > 1 else 0
server = FastMCP("calendar", log_level="ERROR")


class Booking(BaseModel):
    booked: str


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def list_slots() -> str:
    return "09:00, 10:00 in Zürich ✓"


@server.tool()
def create_event(title: str, minutes: int = 30) -> Booking:
    return Booking(booked=title)


if port:
    # With the default of 5 s, a client on a busy machine writes to a connection that has closed.
    uvicorn.run(server.streamable_http_app(), port=port, timeout_keep_alive=600, log_level="error")
else:
    server.run()
