// The real MCP clients, by the process that can run them, each with the generation that it speaks.
export const mcpRuntimes = {
  Node: {
    module: "mcp",
    clients: [
      { title: "Node `@modelcontextprotocol/sdk`", client: "2025", generation: 2025 },
      { title: "Node `@modelcontextprotocol/client`", client: "2026", generation: 2026 },
    ],
  },
  Python: {
    module: "mcp_client",
    environment: "clients",
    clients: [{ title: "Python `mcp`", client: "python", generation: 2025 }],
  },
};

/** A dependency for a server's URL, or its command. */
export const mcpDependency = (where) => ({
  protocol: "mcp",
  ...(Array.isArray(where) ? { command: where } : { upstream: where }),
});

export const onBooking = (fault) => ({ ...fault, target: "call create_event" });
