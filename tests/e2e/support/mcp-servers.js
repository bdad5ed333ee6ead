// MCP servers on the real SDKs, over streamable HTTP on loopback or as commands for stdio.
import { randomUUID } from "node:crypto";
import path from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler } from "@modelcontextprotocol/server";

import { calendarServer } from "../clients/calendar-server.js";
import { clientFile, longestBatch, python, pythonEnv } from "./cells.js";
import { accepts, freePort } from "./ports.js";
import { project, root } from "./squall.js";
import { reply, serve } from "./upstreams.js";
import { until } from "./wait.js";

const everythingFolder = path.join(root, "node_modules/@modelcontextprotocol/server-everything");

export const stdio = {
  calendar: (generation, ...args) => [
    ...[process.execPath, clientFile("calendar-stdio.js"), `${generation}`],
    ...args,
  ],
  python: [python("clients"), clientFile("calendar_server.py")],
  everything: [process.execPath, path.join(everythingFolder, "dist/index.js"), "stdio"],
};

const rpcError = (id, code, message) => ({ jsonrpc: "2.0", id, error: { code, message } });

/** The 2025 generation: a session for each client. */
function sessions(make, { json }) {
  const open = new Map();
  async function handle(request, response, message) {
    const id = request.headers["mcp-session-id"];
    if (id && !open.has(id))
      return reply(response, 404, rpcError(null, -32001, "Session not found"));
    const transport =
      open.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: json,
        onsessioninitialized: (made) => open.set(made, transport),
      });
    if (!id) await make().connect(transport);
    await transport.handleRequest(request, response, message);
  }
  return Object.assign(handle, { forget: (id) => open.delete(id) });
}

/** The 2026 generation, alone: a client that falls back to `initialize` is refused. */
function stateless(make, { json }) {
  const handler = createMcpHandler(make, { legacy: "reject", responseMode: json ? "auto" : "sse" });
  return async (request, response, message) => {
    const { method, headers, url } = request;
    const body = message && JSON.stringify(message);
    const got = await handler.fetch(
      new Request(`http://${headers.host}${url}`, { method, headers, body }),
    );
    response.writeHead(got.status, Object.fromEntries(got.headers)).flushHeaders();
    await pipeline(got.body ?? Readable.from([]), response).catch(() => {});
  };
}

/** How a server really fails a call of create_event. */
const troubles = {
  error: (response) => response.writeHead(503).end("Service Unavailable"),
  "rate-limit": (response) => response.writeHead(429).end("Too Many Requests"),
  reset: (response) => response.socket.resetAndDestroy(),
  "rpc-error": (response, { id }) => reply(response, 200, rpcError(id, -32603, "Internal error")),
};

/**
 * The calendar as a request handler, and the `events` that it holds. With `json` it does not stream
 * its replies. `trouble` is one of `troubles`, `tool-error` or `dead-session`.
 */
export async function calendarHandler(generation, { json = false, trouble, annotations } = {}) {
  const events = [];
  function book(event) {
    if (trouble === "tool-error") throw new Error("the calendar is unavailable");
    events.push(event);
  }
  const make = await calendarServer(generation, book, annotations);
  const handle = (`${generation}` === "2026" ? stateless : sessions)(make, { json });
  async function handler(request, response) {
    const message = await messageOf(request);
    if (message?.params?.name === "create_event") {
      if (troubles[trouble]) return troubles[trouble](response, message);
      if (trouble === "dead-session") handle.forget(request.headers["mcp-session-id"]);
    }
    await handle(request, response, message);
  }
  return { handler, events };
}

async function messageOf(request) {
  if (request.body) return request.body;
  const bytes = await buffer(request).catch(() => "");
  return bytes.length > 0 ? JSON.parse(bytes) : undefined;
}

export async function calendarOverHttp(t, generation, options) {
  const { handler, events } = await calendarHandler(generation, options);
  const { url } = await serve(t, handler);
  return { url: `${url}/mcp`, events };
}

/** The reference server's own HTTP transport listens on every interface, so this one serves it. */
export async function everythingOverHttp(t) {
  const { createServer } = await import(path.join(everythingFolder, "dist/server/index.js"));
  const make = () => {
    const { server, cleanup } = createServer();
    t.after(() => cleanup());
    return server;
  };
  const handle = sessions(make, {});
  const { url } = await serve(t, async (request, response) =>
    handle(request, response, await messageOf(request)),
  );
  return { url: `${url}/mcp` };
}

export async function pythonOverHttp(t) {
  const port = await freePort();
  const [program, ...args] = stdio.python;
  project(t).start([...args, `${port}`], { program, env: pythonEnv, timeout: longestBatch });
  await until("the Python MCP server listens", () => accepts(port));
  return { url: `http://127.0.0.1:${port}/mcp` };
}
