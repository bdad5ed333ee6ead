// Usage: calendar-stdio.js GENERATION [FILE | --dies | --fails]
// The calendar over stdio. It adds each event to FILE as a line of JSON.
import fs from "node:fs";

import { calendarServer } from "./calendar-server.js";

const [generation, option] = process.argv.slice(2);

const make = await calendarServer(generation, (event) => {
  if (option === "--dies") process.kill(process.pid, "SIGKILL");
  if (option === "--fails") throw new Error("the calendar is unavailable");
  if (option) fs.appendFileSync(option, `${JSON.stringify(event)}\n`);
});

if (generation === "2026") {
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(make);
} else {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await make().connect(new StdioServerTransport());
}
