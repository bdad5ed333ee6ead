"""The cells of mcp.js on Python's mcp, with its default settings."""

import ssl
from contextlib import AsyncExitStack
from urllib.parse import parse_qs, urlparse

import httpx
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata
from probe import describe

# Loading the system's roots for each client takes long, and nothing here speaks TLS.
NO_ROOTS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
SDK_TIMEOUT = httpx.Timeout(30, read=300)


class Credentials:
    """Keeps them in memory, and stands in for the person at the browser."""

    tokens = client = callback = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client

    async def visit(self, url):
        async with httpx.AsyncClient(verify=NO_ROOTS) as browser:
            page = await browser.get(url)
        self.callback = parse_qs(urlparse(page.headers["location"]).query)

    async def come_back(self):
        return self.callback["code"][0], self.callback["state"][0]


def oauth(url):
    kept = Credentials()
    metadata = OAuthClientMetadata(
        redirect_uris=["http://127.0.0.1/callback"], token_endpoint_auth_method="none"
    )
    return OAuthClientProvider(url, metadata, kept, kept.visit, kept.come_back)


async def connect(stack, cell):
    where, *args = cell.get("command") or [cell["url"]]
    if where.startswith("http://"):
        auth = oauth(where) if cell.get("oauth") else None
        http = httpx.AsyncClient(verify=NO_ROOTS, timeout=SDK_TIMEOUT, auth=auth)
        transport = streamable_http_client(where, http_client=await stack.enter_async_context(http))
    else:
        transport = stdio_client(StdioServerParameters(command=where, args=args))
    read, write, *_ = await stack.enter_async_context(transport)
    session = await stack.enter_async_context(ClientSession(read, write))
    await session.initialize()
    return session


def plain(result):
    return result.model_dump(mode="json", exclude_none=True)


async def calendar(session, seen):
    seen["tools"] = plain(await session.list_tools())["tools"]
    seen["slots"] = plain(await session.call_tool("list_slots", {}))
    try:
        event = {"title": "Design review", "minutes": 30}
        seen["result"] = plain(await session.call_tool("create_event", event))
    except Exception as error:
        seen["error"] = describe(error)
    seen["next"] = "waiting"
    try:
        await session.call_tool("list_slots", {})
        seen["next"] = "works"
    except Exception:
        seen["next"] = "fails"


async def everything(session, seen):
    async def note(*_):
        seen["progressed"] = True

    steps = {"duration": 0.3, "steps": 3}
    results = [
        await session.call_tool("echo", {"message": 'two\nlines, "quoted" ✓' * 10_000}),
        await session.call_tool("get-tiny-image", {}),
        await session.get_prompt("simple-prompt"),
        await session.list_resources(),
        await session.send_ping(),
        await session.call_tool("trigger-long-running-operation", steps, progress_callback=note),
    ]
    seen["results"] = [plain(result) for result in results]


async def python(cell, seen):
    # An HTTP error is not raised by the call: it ends the whole session, on leaving this block.
    async with AsyncExitStack() as stack:
        session = await connect(stack, cell)
        await (everything if cell.get("work") == "everything" else calendar)(session, seen)


CLIENTS = {"python": python}
