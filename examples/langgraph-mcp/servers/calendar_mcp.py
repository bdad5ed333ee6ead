"""A calendar in memory, as an MCP server on standard input and output."""

from mcp.server.fastmcp import FastMCP

server = FastMCP("calendar", log_level="ERROR")
events: list[tuple[str, int]] = []


@server.tool()
def create_event(title: str, minutes: int = 60) -> str:
    """Books a meeting at the next free time."""
    events.append((title, minutes))
    return f"Booked {title}, for {minutes} minutes."


if __name__ == "__main__":
    server.run()
