// Usage: node mcp-stdio.js TOOLSET STORE_URL
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

import { mcpServer } from "./mcp.js";

await mcpServer(...process.argv.slice(2)).connect(new StdioServerTransport());
