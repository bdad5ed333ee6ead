// A calendar on the real MCP server SDKs, of either generation.
import { z } from "zod";

const text = (said) => ({ content: [{ type: "text", text: said }] });

const sdks = {
  2025: () => import("@modelcontextprotocol/sdk/server/mcp.js"),
  2026: () => import("@modelcontextprotocol/server"),
};

/**
 * A function that makes one server. `create_event` hands its arguments to `book`, and fails as a
 * tool (isError) if that throws. `annotations` are that tool's.
 */
export async function calendarServer(generation, book, annotations = {}) {
  const { McpServer } = await sdks[generation]();
  return () => {
    const server = new McpServer({ name: "calendar", version: "1.0.0" });
    server.registerTool(
      "list_slots",
      { description: "Free times", annotations: { readOnlyHint: true } },
      () => text("09:00, 10:00 in Zürich ✓"),
    );
    server.registerTool(
      "create_event",
      {
        description: "Books a meeting",
        inputSchema: z.object({ title: z.string(), minutes: z.number().optional() }),
        outputSchema: z.object({ booked: z.string() }),
        annotations,
      },
      async (event) => {
        await book(event);
        return { ...text("booked"), structuredContent: { booked: event.title } };
      },
    );
    return server;
  };
}
