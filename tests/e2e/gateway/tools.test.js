// An MCP server behind the gateway.
import assert from "node:assert/strict";

import { connect } from "../clients/mcp-connect.js";
import { service, trial, verdicts } from "../support/gateway.js";
import { calendarOverHttp } from "../support/mcp-servers.js";

/** The verdict on an agent that calls an idempotent tool again after a lost reply. */
async function verdictOn(t, { lists }) {
  const server = await calendarOverHttp(t, 2025, { annotations: { idempotentHint: true } });
  const booking = "tools call create_event";
  const headers = {};
  const keyed = (url, options) =>
    fetch(url, { ...options, headers: { ...Object.fromEntries(new Headers(options.headers)), ...headers } });
  const served = await service(t, {
    async agent({ id }) {
      headers["x-squall-task"] = id;
      const book = () => client.call("create_event", { title: "Review" });
      await book().catch(book);
      return 200;
    },
    plan: { dependencies: { tools: { protocol: "mcp", upstream: server.url } } },
    task: { effects: [booking] },
    fault: { kind: "outage", mode: "lost-reply", target: booking, count: 1 },
    radius: { percent: 100, max_tasks: 1, allow: ["live-writes"] },
  });
  const client = await connect(2025, `http://${served.at.tools}/mcp`, { fetch: keyed });
  if (lists) await client.listTools();

  await served.arm();
  await served.ask("booking-1");
  await client.close();
  assert.equal(server.events.length, 2);
  return verdicts(await served.result())["booking-1"];
}

trial("a tool's annotations count though it was listed before arming", async (t) =>
  assert.equal(await verdictOn(t, { lists: true }), "recovered"),
);

trial("a tool that the gateway never saw listed is not taken to repeat its work", async (t) =>
  assert.equal(await verdictOn(t, { lists: false }), "inconclusive"),
);
