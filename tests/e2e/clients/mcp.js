// What the Node MCP clients do in a cell. mcp_client.py does the same in Python.
import { connect } from "./mcp-connect.js";

/** Reads, books, and then reads again, to show whether the client can still be used. */
async function calendar(client, seen) {
  seen.tools = (await client.listTools()).tools;
  seen.slots = await client.call("list_slots");
  const asked = performance.now();
  try {
    seen.result = await client.call("create_event", { title: "Design review", minutes: 30 });
  } catch (error) {
    seen.error = seen.describe(error);
    seen.waited = (performance.now() - asked) / 1000;
  }
  seen.next = "waiting";
  seen.next = await client.call("list_slots").then(
    () => "works",
    () => "fails",
  );
}

/** Text, images, progress, resources and prompts from the reference server. */
async function everything(client, seen) {
  seen.results = [
    await client.call("echo", { message: 'two\nlines, "quoted" ✓'.repeat(10_000) }),
    await client.call("get-tiny-image"),
    await client.call("get-structured-content", { location: "Chicago" }),
    await client.call("no-such-tool"),
    await client.listPrompts(),
    await client.getPrompt({ name: "simple-prompt" }),
    await client.listResources(),
    await client.ping(),
  ];
  let progressed = false;
  const onprogress = () => (progressed = true);
  const steps = { duration: 0.3, steps: 3 };
  seen.results.push(await client.call("trigger-long-running-operation", steps, { onprogress }));
  seen.progressed = progressed;
}

const lanes = Array(4).fill(Promise.resolve());

/**
 * Dozens of servers that start at once would outlast the handshake's timeout on a busy machine. So
 * a few start at a time, and no cell goes on until all have.
 */
async function inTurn(start) {
  const started = lanes.shift().then(start);
  lanes.push(started.catch(() => {}));
  const client = await started;
  await Promise.all(lanes);
  return client;
}

const on =
  (generation) =>
  async ({ url, command, oauth, work }, seen) => {
    const open = () => connect(generation, command ?? url, { oauth });
    const client = await (url?.startsWith("http://") ? open() : inTurn(open));
    await (work === "everything" ? everything : calendar)(client, seen);
    await client.close();
  };

export default { 2025: on(2025), 2026: on(2026) };
