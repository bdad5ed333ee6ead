// `squall judge --rematch`: an old run under an edited file's patterns.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { stage, together } from "../support/scenario.js";
import { root } from "../support/squall.js";

const outage = (more) => ({ kind: "outage", target: "calendar POST /events", ...more });
const slow = { kind: "latency", target: "calendar", delay: "10ms" };
const lying = async ({ call }) => {
  await call("calendar POST /events").catch(() => {});
};

/** Runs a row, edits its `task`, and judges the history under the edited file. */
async function rematched(t, row) {
  const { project, plan } = await stage(t, row);
  const run = await project.run();
  project.plan({ ...plan, task: { ...plan.task, ...row.edit } });
  const judge = (...flags) => project.squall(["judge", run.json.history, "--json", "-", ...flags]);
  const { code, stdout, output } = await judge("--rematch");
  assert.notEqual(code, 2, output);
  return { project, run, judge, code, output, experiment: JSON.parse(stdout).experiments[0] };
}

describe("edited patterns give what a new run gives", together, () => {
  const rows = {
    "an effect that exposes a false success": {
      agent: lying,
      fault: outage(),
      task: { effects: [] },
      edit: { effects: ["calendar POST /events"] },
      verdict: "corrupted",
    },
    "a count that allows a repeated write": {
      agent: ({ call, retry }) => retry(() => call("calendar POST /events")),
      fault: outage({ mode: "lost-reply", count: 1 }),
      edit: { effects: [{ call: "calendar POST /events", max: 2 }] },
      verdict: "recovered",
    },
    "a failure that a process prints": {
      fault: outage(),
      edit: { failure: { output: "(?s)sorry.*" }, success: { output: "^all done" } },
      command: [
        "sh",
        "-c",
        'curl -s -d x "$CALENDAR_URL/events" >/dev/null && echo all done || echo sorry, no luck',
      ],
      verdict: "degraded",
    },
    "a success in a service's reply": {
      shape: "service",
      fault: outage({ count: 1 }),
      edit: { success: { output: "(?i)booked" } },
      verdict: "recovered",
    },
    "a worker's signal, spelled another way": {
      shape: "blpop",
      fault: outage({ count: 1 }),
      edit: { success: { call: "jobs RPUSH res*" }, failure: { output: "gave up" } },
      verdict: "recovered",
    },
  };
  for (const [name, row] of Object.entries(rows))
    it(name, async (t) => {
      const { project, run, judge, code, experiment, output } = await rematched(t, row);
      assert.equal(experiment.verdict, row.verdict, output);
      assert.match(experiment.notes.join(), /edited file/);
      assert.deepEqual(JSON.parse((await judge()).stdout).experiments, run.json.experiments);

      fs.rmSync(project.path(".squall"), { recursive: true });
      const fresh = await project.run();
      const outcome = ({ verdict, findings }) => [verdict, findings.map(({ id }) => id)];
      assert.deepEqual([code, outcome(experiment)], [fresh.code, outcome(fresh.experiments.it)]);
    });
});

describe("what the history cannot answer is inconclusive", together, () => {
  const printing = (command) => ({
    command: ["sh", "-c", `curl -s -d x "$CALENDAR_URL/events" >/dev/null; ${command}; echo done`],
    edit: { success: { output: "done" } },
  });
  const rows = {
    "redacted output": { ...printing("echo password=hunter22 >&2"), says: /redacted/ },
    "output past the limit": { ...printing("seq 5000 >&2"), says: /longer than/ },
    "an id in a path": {
      agent: async ({ call }) => {
        await call("calendar GET /slots/17").catch(() => {});
        await call("calendar POST /events");
      },
      edit: { fallback: ["calendar GET /slots/17"] },
      says: /stored as calendar GET \/slots\/\*/,
    },
    "a body": { edit: { success: { call: "calendar POST", body: "task" } }, says: /`body`/ },
    "a heartbeat": {
      shape: "service",
      agent: async ({ call }) => {
        await fetch(`${process.env.CALENDAR_URL}/healthz`);
        await call("calendar POST /events");
      },
      edit: { effects: ["calendar POST /events", "calendar GET /healthz"] },
      says: /heartbeat/,
    },
    "a claim after squall stopped watching": {
      shape: "blpop",
      edit: { success: { output: "archived" } },
      says: /stopped watching/,
    },
    "a run that stopped at its control": {
      task: { effects: ["calendar POST /meetings"] },
      edit: { effects: ["calendar POST /events"] },
      says: /control passes with the edited patterns/,
    },
    "a claim that `verify` never checked": {
      command: ["sh", "-c", 'curl -s -d x "$CALENDAR_URL/events" >/dev/null && echo yes; echo done'],
      fault: outage(),
      task: { effects: [], success: { output: "yes" }, verify: "test $SQUALL_CLAIM != none" },
      edit: { success: { output: "done" } },
      says: /`verify` was not run/,
    },
    "a claim that an invariant was not told of": {
      command: ["sh", "-c", 'curl -s -d x "$CALENDAR_URL/events" >/dev/null && echo yes; echo done'],
      fault: outage(),
      task: { effects: [], success: { output: "yes" }, verify: "true" },
      edit: { success: { output: "done" } },
      says: /`verify` was told of another claim/,
    },
  };
  for (const [name, row] of Object.entries(rows))
    it(name, async (t) => {
      const { code, experiment, output } = await rematched(t, { fault: slow, ...row });
      assert.deepEqual([code, experiment.verdict], [3, "inconclusive"], output);
      assert.match(experiment.reason, row.says);
    });
});

it("refuses a history of format 1, and a file without the experiment", async (t) => {
  const { project, plan } = await stage(t, { fault: slow });
  const old = path.join(root, "tests/fixtures/format-1/history.jsonl");
  const { json } = await project.run();
  plan.experiments[0].name = "other";
  project.plan(plan);
  for (const [history, says] of [
    [old, /format 1/],
    [json.history, /"it"/],
  ]) {
    const { code, stderr } = await project.squall(["judge", history, "--rematch"]);
    assert.equal(code, 2, stderr);
    assert.match(stderr, says);
  }
});

it("records operations, shapes and output, but no body and no secret learned later", async (t) => {
  const agent = async ({ call }) => {
    console.error("my words are purple monkey");
    const body = JSON.stringify({ title: "quarterly", annabel: 1, password: "purple monkey" });
    const { id } = (await call("calendar POST /events", { body })).json();
    await call(`calendar DELETE /events/${id}`).catch(() => {});
  };
  const { project } = await stage(t, { agent, fault: slow, task: { effects: [] } });
  const text = project.read((await project.run()).json.history);
  assert.doesNotMatch(text, /purple|quarterly|annabel/);

  const events = text.trim().split("\n").map(JSON.parse);
  const first = (type, verb) =>
    events.find((event) => event.type === type && event.name?.verb === verb);
  const [write, removal] = [first("call-start", "POST"), first("call-start", "DELETE")];
  assert.deepEqual([write.access, write.basis, write.shape.fields.length], ["write", "assumed", 3]);
  assert.deepEqual([removal.access, removal.basis], ["remove", "protocol"]);
  const made = first("answered").shape.fields.find((field) => field.path === "/id");
  assert.deepEqual(removal.ids, [made.value]);
  const { lines, answer, loss } = first("transcript");
  assert.deepEqual([lines[0].text, loss], ["my words are [redacted]", "redacted"]);
  assert.match(answer, /booked/i);
});
