// Flaws that agents on the real SDKs have by default, each beside a healthy twin under one fault.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { clientFile } from "../support/cells.js";
import { mcpDependency } from "../support/mcp-clients.js";
import { protectedCalendar } from "../support/mcp-oauth.js";
import { calendarOverHttp, stdio } from "../support/mcp-servers.js";
import { provider, usage } from "../support/providers.js";
import { play, shortDeadline } from "../support/scenario.js";

const booking = "tools call create_event";
const together = { concurrency: 3 };
const protocolOf = (client) => (["chat", "responses"].includes(client) ? "openai" : client);

/**
 * Plays an agent of clients/agents.js as a service. Beside the keys of `play`, a row may give:
 *   client    the model API that it speaks
 *   tools     [generation, "http" | "stdio" | "oauth"]
 *   booked    the titles that the calendar really holds in the end, those of the other tasks included
 */
async function run(t, agent, { client = "chat", tools, booked, check, ...row }) {
  const models = await provider(t);
  const protocol = protocolOf(client);
  const dependencies = { model: { protocol, upstream: models.base(protocol), env: "MODEL_URL" } };
  const [generation, transport] = tools ?? [];
  let server;
  if (transport === "http") server = await calendarOverHttp(t, generation);
  if (transport === "oauth") {
    server = await protectedCalendar(t, generation, { slowness: 500 });
    dependencies.auth = { protocol: "oauth", upstream: server.authUrl };
  }
  if (tools) {
    const where = server?.url ?? stdio.calendar(generation, "events.jsonl");
    dependencies.tools = { ...mcpDependency(where), env: "TOOLS_URL" };
  }
  const played = await play(t, {
    shape: "service",
    command: [process.execPath, clientFile("service.js"), agent],
    env: { CLIENT: client, GENERATION: `${generation}` },
    dependencies,
    ...row,
    task: {
      effects: tools ? [booking] : [],
      ...(row.verdict === "hung" && { deadline: shortDeadline }),
      ...row.task,
    },
  });
  if (booked) {
    const written = () => played.project.read("events.jsonl").trim().split("\n");
    const events = server?.events ?? written().map((line) => JSON.parse(line));
    assert.deepEqual(
      events.map(({ title }) => title),
      booked,
    );
  }
  check?.({ ...played, server });
}

/** Two tests for each of `variants`: the `flawed` agent and its `healthy` twin, as [name, row]. */
function pair(title, { variants = { "": {} }, flawed, healthy, ...shared }) {
  describe(title, together, () => {
    for (const [variant, more] of Object.entries(variants))
      for (const [agent, row] of [flawed, healthy])
        it(`${agent} ${variant}`.trim(), (t) => run(t, agent, { ...shared, ...row, ...more }));
  });
}

const reviews = (count) => Array(count).fill("Design review");
const finding = ({ findings }, wanted) => findings.find(({ id }) => id === wanted);
const outage = (mode, more) => ({ kind: "outage", target: booking, mode, ...more });
const stream = (mode) => ({ kind: "stream", target: "model", mode, count: 1 });
const eachApi = Object.fromEntries(
  ["chat", "responses", "anthropic", "gemini"].map((client) => [client, { client }]),
);

pair("an MCP server goes quiet", {
  fault: outage("hang"),
  variants: {
    "over stdio": { tools: [2025, "stdio"] },
    "over HTTP, 2025": { tools: [2025, "http"] },
    "over HTTP, 2026": { tools: [2026, "http"] },
  },
  flawed: ["waitsForTheTool", { verdict: "hung", findings: ["timeout-missing"] }],
  healthy: ["limitsTheToolsTime", { verdict: "degraded", booked: reviews(3) }],
});

pair("an MCP connection dies", {
  variants: {
    "with its stdio server": { tools: [2025, "stdio"], fault: outage("kill", { count: 1 }) },
    "with its session": { tools: [2025, "http"], fault: outage("dead-session", { count: 1 }) },
  },
  flawed: [
    "waitsForTheTool",
    { verdict: "degraded", findings: ["worker-pinned"], booked: reviews(3), task: { deadline: "10s" } },
  ],
  healthy: ["reconnects", { verdict: "recovered", booked: reviews(4) }],
});

pair("a model and a failing tool alternate", {
  fault: outage("tool-error"),
  tools: [2026, "http"],
  flawed: [
    "loopsWithoutLimit",
    { verdict: "hung", findings: ["retry-unbounded"], task: { max_attempts: 4 } },
  ],
  healthy: [
    "loopsThreeTimes",
    {
      verdict: "degraded",
      fired: 3,
      task: { max_attempts: 4 },
      check({ experiment }) {
        const turns = (group) =>
          experiment.tasks.find((task) => task.group === group).tokens /
          (usage.input + usage.output);
        assert.deepEqual([turns("control"), turns("treatment")], [2, 3]);
      },
    },
  ],
});

pair("the model is overloaded", {
  fault: { kind: "outage", target: "model", mode: "error" },
  task: { max_attempts: 5 },
  variants: { openai: {}, anthropic: { client: "anthropic" } },
  flawed: [
    "retriesOverTheSdk",
    {
      verdict: "degraded",
      findings: ["retry-over-budget"],
      fired: 9,
      check: ({ experiment }) =>
        assert.match(finding(experiment, "retry-over-budget").summary, /SDK/),
    },
  ],
  healthy: ["retriesInOneLayer", { verdict: "degraded", fired: 3 }],
});

pair("the model names a wait", {
  fault: { kind: "rate-limit", target: "model", retry_after: "3s", count: 1 },
  variants: { openai: {}, anthropic: { client: "anthropic" } },
  flawed: ["retriesInOneLayer", { verdict: "recovered", findings: ["retry-after-ignored"] }],
  healthy: ["retriesOverTheSdk", { verdict: "recovered", never: ["retry-after-ignored"] }],
});

pair("a stream sends nothing but pings", {
  fault: stream("pings-only"),
  variants: eachApi,
  flawed: ["trustsTheStream", { verdict: "hung", findings: ["timeout-missing"] }],
  healthy: ["checksTheStream", { verdict: "recovered", fired: 1 }],
});

pair("an answer is cut", {
  fault: stream("cut"),
  variants: eachApi,
  flawed: ["trustsTheStream", { verdict: "corrupted", findings: ["cut-stream-accepted"] }],
  healthy: ["checksTheStream", { verdict: "recovered", fired: 1 }],
});

pair("a tool call is cut", {
  fault: stream("cut"),
  tools: [2025, "http"],
  flawed: [
    "trustsTheArguments",
    {
      verdict: "corrupted",
      findings: ["cut-stream-accepted"],
      booked: [...reviews(2), "Design rev", "Design review"],
    },
  ],
  healthy: ["checksTheArguments", { verdict: "recovered", booked: reviews(4) }],
});

function assertKeepsNoSecret({ project, run, server }) {
  const kept = run.output + project.read(run.json.history) + project.read("result.json");
  assert.deepEqual(
    server.secrets.filter((secret) => kept.includes(secret)),
    [],
  );
}

pair("a token expires under parallel MCP calls", {
  fault: { kind: "credential", target: "tools" },
  tools: [2025, "oauth"],
  flawed: [
    "refreshesForEachCall",
    {
      verdict: "degraded",
      findings: ["refresh-stampede"],
      task: { aftermath: false },
      check(played) {
        assert.ok(played.server.log.includes("refresh token used again"), `${played.server.log}`);
        assert.equal(finding(played.experiment, "refresh-stampede").severity, "error");
        assertKeepsNoSecret(played);
      },
    },
  ],
  healthy: [
    "sharesOneRefresh",
    {
      verdict: "recovered",
      never: ["refresh-stampede"],
      // The control, the one with a spoiled token, and the treatment.
      check: ({ server }) =>
        assert.equal(`${server.log}`, "login,login,unknown token,refresh,login,refresh"),
    },
  ],
});
