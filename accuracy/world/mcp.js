// The store as MCP tools, on the official SDK.
import { randomUUID } from "node:crypto";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";

import { sendJson } from "./http.js";

// Each is [method, collection, ...its arguments].
const toolsets = {
  helpdesk: {
    search_tickets: ["GET", "tickets", "reference"],
    list_teams: ["GET", "teams"],
    create_ticket: ["POST", "tickets", "reference", "text"],
    assign_ticket: ["POST", "assignments", "reference", "ticket", "team"],
  },
  calendar: {
    find_slots: ["GET", "slots"],
    list_rooms: ["GET", "rooms"],
    create_event: ["POST", "events", "reference", "start"],
    send_invite: ["POST", "invites", "reference", "text"],
  },
};

export function mcpServer(toolset, storeUrl) {
  const server = new McpServer({ name: toolset, version: "1.0.0" });
  for (const [name, [method, collection, ...keys]] of Object.entries(toolsets[toolset])) {
    const reads = method === "GET";
    const inputSchema = Object.fromEntries(keys.map((key) => [key, z.string()]));
    const description = name.replace("_", " ");
    const annotations = { readOnlyHint: reads };
    server.registerTool(name, { description, inputSchema, annotations }, async (input) => {
      const query = reads ? `?${new URLSearchParams(input)}` : "";
      const body = reads ? undefined : JSON.stringify(input);
      const reply = await fetch(`${storeUrl}/${collection}${query}`, { method, body });
      return { content: [{ type: "text", text: await reply.text() }], isError: !reply.ok };
    });
  }
  return server;
}

/** A handler for `serve`, with sessions. */
export async function mcpOverHttp(toolset, storeUrl) {
  const { StreamableHTTPServerTransport } = await import(
    "@modelcontextprotocol/sdk/server/streamableHttp.js"
  );
  const sessions = new Map();
  return async ({ headers, body, request }, response) => {
    const session = headers["mcp-session-id"];
    let transport = sessions.get(session);
    if (session && !transport) {
      const error = { code: -32001, message: "Session not found" };
      return sendJson(response, 404, { jsonrpc: "2.0", id: null, error });
    }
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await mcpServer(toolset, storeUrl).connect(transport);
    }
    await transport.handleRequest(request, response, body ? JSON.parse(body) : undefined);
  };
}
