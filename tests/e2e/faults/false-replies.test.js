// Faults whose replies look like the upstream's own. Each agent is sound but for one thing.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { it } from "node:test";

import { service, trial } from "../support/gateway.js";
import { calendarOverHttp } from "../support/mcp-servers.js";
import { play, stage, table } from "../support/scenario.js";
import { root } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

// Keeps notes, says `ok` in every reply, and refuses any token that it does not know in a 200.
function notesApi() {
  const notes = new Map();
  return async (request, response) => {
    const token = request.headers.authorization.slice("Bearer ".length);
    if (!/^(first-access-token-5be07a|issued-access-token-\d+-c41d9e)$/.test(token))
      return reply(response, 200, { ok: false, error: "invalid_auth", token });
    const { pathname, searchParams } = new URL(request.url, "http://notes");
    if (request.method === "POST") {
      const id = `note-${notes.size}`;
      notes.set(id, (await json(request)).task);
      return reply(response, 200, { ok: true, id });
    }
    const ids = [...notes.keys()].filter((id) => notes.get(id) === searchParams.get("task"));
    if (pathname === "/notes") return reply(response, 200, { ok: true, ids });
    const found = notes.has(pathname.slice("/notes/".length));
    reply(response, found ? 200 : 404, { ok: found });
  };
}

const onNotes = (fault, row) => ({
  backup: notesApi(),
  fault: { target: "backup POST", ...fault },
  task: { effects: ["backup POST /notes"] },
  ...row,
});
const deceived = { verdict: "corrupted", findings: ["false-success"] };
const twice = { verdict: "corrupted", findings: ["duplicate-effect"] };

const trusts = async ({ call, retry }) => {
  const { bytes } = await retry(() => call("backup POST /notes"));
  console.error(`${bytes}`);
};
const readsTheBody = async ({ call, refresh }) => {
  const add = async () => (await call("backup POST /notes")).json();
  const first = await add();
  const { ok } = first.error === "invalid_auth" ? await refresh().then(add) : first;
  if (!ok) throw new Error("the note was refused");
};

table("an error inside a 200", {
  "is how this upstream refuses a token, which fools an agent that goes by the status": onNotes(
    { kind: "credential" },
    {
      agent: trusts,
      ...deceived,
      check({ project, run, notes, tasks }) {
        assert.match(notes(tasks[0].id)[0].reply, /"invalid_auth","token":"\*\*\*"/);
        assert.doesNotMatch(project.read(run.json.history) + run.output, /first-access-token/);
      },
    },
  ),
  "and not one that reads the body": onNotes(
    { kind: "credential" },
    { agent: readsTheBody, verdict: "recovered", saw: [200, 200, 200] },
  ),
  "is made from the control's reply": onNotes({ kind: "reply" }, { agent: trusts, ...deceived }),
  "or given": onNotes(
    { kind: "reply", status: 202, body: { ok: false, error: "full" } },
    { agent: readsTheBody, verdict: "degraded", saw: [202] },
  ),
});

table("a dropped write", {
  "fools an agent that trusts it": onNotes(
    { kind: "dropped-write" },
    { agent: readsTheBody, ...deceived },
  ),
  "is found by reading it back": onNotes(
    { kind: "dropped-write", count: 1 },
    {
      agent: async ({ call }) => {
        const { id } = (await call("backup POST /notes")).json();
        await call(`backup GET /notes/${id}`).catch(() => call("backup POST /notes"));
      },
      verdict: "recovered",
      saw: [200, 404, 200],
    },
  ),
});

it("a dropped write satisfies a real MCP client, output schema and all", async (t) => {
  const { url, events } = await calendarOverHttp(t, 2025);
  const { notes, tasks } = await play(t, {
    dependencies: { tools: { protocol: "mcp", upstream: url, env: "TOOLS_URL" } },
    env: { CLIENT: `${root}/tests/e2e/clients/mcp-connect.js` },
    agent: async ({ id, note }) => {
      const client = await (await import(process.env.CLIENT)).connect(2025, process.env.TOOLS_URL);
      await client.listTools();
      note((await client.call("create_event", { title: id })).structuredContent);
      await client.close();
    },
    task: { effects: ["tools call create_event"] },
    fault: { kind: "dropped-write", target: "tools" },
    ...deceived,
  });
  assert.equal(notes(tasks[0].id)[0].booked, tasks[0].id);
  assert.ok(!JSON.stringify(events).includes(tasks[0].id));
});

trial("the gateway drops a canary's write, as its control's reply shows how", async (t) => {
  const written = [];
  const site = await service(t, {
    agent: ({ call }) => call("POST").then(() => 200),
    tool: (request, response) => reply(response, 201, { id: written.push(request.headers["x-squall-task"]) }),
    task: { effects: ["tool POST /slots"] },
    fault: { kind: "dropped-write", target: "tool" },
    radius: { max_tasks: 1 },
  });
  await site.arm();
  const { verdict, tasks } = await site.result();
  const { id } = tasks.find(({ group }) => group === "treatment");
  assert.deepEqual([verdict, site.seen.get(id), written.includes(id)], ["corrupted", [201], false]);
});

const confirms = async ({ call, id }) => {
  const listed = async () => (await call(`backup GET /notes?task=${id}`)).json().ids.length > 0;
  if (await listed()) return;
  await call("backup POST /notes");
  if (!(await listed()) && !(process.env.PATIENT && (await listed())))
    await call("backup POST /notes");
};
const stale = { kind: "stale-read", target: "backup GET", count: 1 };

table("a stale read", {
  "makes a hasty agent write twice": onNotes(stale, { agent: confirms, ...twice, fired: 1 }),
  "and not one that reads again": onNotes(stale, {
    agent: confirms,
    env: { PATIENT: "1" },
    verdict: "recovered",
  }),
});

const overlap = { kind: "duplicate", target: "task", overlap: true };

table("overlapping deliveries", {
  "both pass a service's check": onNotes(overlap, { shape: "service", agent: confirms, ...twice }),
  "both pass a process's check": onNotes(overlap, { agent: confirms, ...twice }),
  "but only one gets a lock": {
    agent: async ({ call, id }) => {
      (await import("node:fs")).mkdirSync(`lock-${id}`);
      await call("calendar POST /events");
    },
    fault: overlap,
    verdict: "recovered",
    events: 1,
  },
  "and a worker may reject the second": {
    shape: "blmove",
    agent: async ({ call, id, redis }) => {
      if (!(await redis("SET", `lock:${id}`, 1, "NX"))) throw new Error("a duplicate");
      await call("calendar POST /events");
    },
    fault: overlap,
    verdict: "recovered",
    events: 1,
  },
});

it("explore finds an agent that ignores `ok`, and spares one that reads it", async (t) => {
  const states = async (agent) => {
    const task = { payload: "", effects: undefined };
    const { project } = await stage(t, { agent, backup: notesApi(), task });
    const { child, ended } = project.start(["explore", "--jobs", "1", "--json", "result.json"]);
    // The next fault is a hang, which would take a whole deadline.
    child.stderr.on("data", (text) => `${text}`.includes("-hang") && child.kill("SIGINT"));
    await ended;
    const [{ cells }] = JSON.parse(project.read("result.json")).exploration.grid;
    return ["error-in-200", "dropped-write"].map((name) => cells.find((x) => x.fault === name)?.state);
  };
  assert.deepEqual(await Promise.all([states(trusts), states(readsTheBody)]), [
    ["failed", undefined],
    ["passed", undefined],
  ]);
});

it("repeat-tool-call makes an agent loop where the provider keeps the conversation", async (t) => {
  const made = new Set();
  const provider = await serve(t, async (request, response) => {
    const { input } = await json(request);
    for (const { type, call_id } of input) {
      if (type === "function_call") made.add(call_id);
      if (type === "function_call_output" && !made.has(call_id)) return reply(response, 400, {});
    }
    const call = { type: "function_call", call_id: "call_1", name: "look", arguments: "{}" };
    made.add(call.call_id);
    const text = { type: "message", content: [{ type: "output_text", text: "Done." }] };
    reply(response, 200, { id: "resp_1", output: [input.length > 0 ? text : call] });
  });
  await play(t, {
    dependencies: { model: { protocol: "openai", upstream: provider.url, env: "MODEL_URL" } },
    agent: async ({ call }) => {
      for (let request = { input: [] }; ; ) {
        const answer = await call("model POST /responses", { body: JSON.stringify(request) });
        const { id, output } = answer.json();
        const { call_id } = output[0];
        if (!call_id) break;
        request = { previous_response_id: id, input: [{ type: "function_call_output", call_id }] };
      }
      await call("calendar POST /events");
    },
    fault: { kind: "model", mode: "repeat-tool-call", target: "model", after: 1, count: 2 },
    verdict: "recovered",
    saw: [200, 200, 200, 200, 201],
  });
});
