"""Usage: calendar_server.py [PORT]. The calendar on Python's FastMCP: stdio, or HTTP on PORT."""

import sys

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations
from pydantic import BaseModel

port = int(sys.argv[1]) if len(sys.argv) > 1 else 0
server = FastMCP("calendar", host="127.0.0.1", port=port, log_level="ERROR")


class Booking(BaseModel):
    booked: str


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def list_slots() -> str:
    return "09:00, 10:00 in Zürich ✓"


@server.tool()
def create_event(title: str, minutes: int = 30) -> Booking:
    return Booking(booked=title)


server.run("streamable-http" if port else "stdio")
