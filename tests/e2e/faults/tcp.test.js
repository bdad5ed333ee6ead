// `protocol: tcp`, between psql and PostgreSQL, with squall told nothing of their protocol.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { after, describe, it } from "node:test";
import { promisify } from "node:util";

import { address, experiment, gateway, trial } from "../support/gateway.js";
import { postgres } from "../support/postgres.js";
import { play, shortDeadline, stage, together } from "../support/scenario.js";

const server = await postgres({ after });
const db = { protocol: "tcp", upstream: `tcp://127.0.0.1:${server.port}` };
const urlAt = (place) => server.url.replace(`127.0.0.1:${server.port}`, place);

// An agent can use nothing from around it, so its settings are variables.
const booking = async ({ id, retry, note }) => {
  const { execFile } = await import("node:child_process");
  const { promisify } = await import("node:util");
  const { DATABASE_URL, TABLE, TIMEOUT, SWALLOWS } = process.env;
  const sql = `insert into ${TABLE} values ('${id}') returning repeat('x', 3000)`;
  const began = performance.now();
  const booked = retry(async () => {
    const options = { timeout: Number(TIMEOUT ?? 0) };
    await promisify(execFile)("psql", ["-X", "-c", sql, DATABASE_URL], options).catch((error) => {
      note({ outcome: "failed" });
      throw error;
    });
    note({ outcome: "booked", ms: performance.now() - began });
  });
  await (SWALLOWS ? booked.catch(() => {}) : booked);
};

let serial = 0;
async function rowFor({ fault, env, task, ...rest }) {
  const [table, listen] = [`bookings_${++serial}`, await address()];
  await server.sql(`create table ${table} (task text)`);
  const count = `select count(*) from ${table} where task = '$SQUALL_TASK'`;
  return {
    agent: booking,
    dependencies: { db: { ...db, listen } },
    env: { DATABASE_URL: urlAt(listen), TABLE: table, ...env },
    files: { "verify.sh": `test "$(psql -XAt -c "${count}" '${server.url}')" = 1\n` },
    task: { effects: undefined, verify: "sh verify.sh", ...task },
    fault: { kind: "outage", target: "db", ...fault },
    ...rest,
  };
}

const tookAtLeast = (least) => ({ tasks, notes }) =>
  tasks.forEach(({ id }) => assert.ok(notes(id).at(-1).ms >= least));
const retried = { saw: ["failed", "booked"], fired: 1, verdict: "recovered" };

describe("faults on bytes that squall cannot read", together, () => {
  const rows = {
    "a reset is retried": { fault: { count: 1 }, ...retried },
    "a closed port is reported": { fault: { mode: "refuse" }, verdict: "degraded" },
    "a hang is awaited for ever": {
      fault: { mode: "hang" },
      task: { deadline: shortDeadline },
      verdict: "hung",
      findings: ["timeout-missing"],
    },
    "its twin has a timeout": { fault: { mode: "hang", count: 1 }, env: { TIMEOUT: "3000" }, ...retried },
    "latency delays each turn, and a goodbye is no abandoned call": {
      fault: { kind: "latency", delay: "100ms" },
      verdict: "recovered",
      check: tookAtLeast(300),
    },
    "a narrow network slows the reply": {
      fault: { kind: "network", bandwidth: "6KB/s" },
      verdict: "recovered",
      check: tookAtLeast(450),
    },
    "a reply that is cut after the commit makes the retry a duplicate": {
      fault: { kind: "network", limit_bytes: 2000, count: 1 },
      saw: ["failed", "booked"],
      verdict: "corrupted",
      findings: ["false-success"],
      says: /`verify` found the state wrong/,
    },
    "without verify, that duplicate is no pass": {
      fault: { kind: "network", limit_bytes: 2000, count: 1 },
      task: { verify: undefined },
      verdict: "inconclusive",
      says: /cannot read its calls to db/,
    },
    "nor is a swallowed failure": {
      env: { SWALLOWS: "1" },
      task: { verify: undefined },
      verdict: "inconclusive",
    },
    "a task that writes nothing that matters needs no verify": {
      fault: { count: 1 },
      task: { verify: undefined, effects: [] },
      ...retried,
    },
  };
  for (const [name, row] of Object.entries(rows)) it(name, async (t) => play(t, await rowFor(row)));
});

describe("a file that asks for more than bytes can give", together, () => {
  const rows = {
    "an error": [{ fault: { mode: "error" } }, /outage \(reset, refuse, hang, kill\), latency, network/],
    "an effect": [{ task: { effects: ["db send"] } }, /cannot read the calls to "db"/],
    "a signal": [{ task: { success: { call: "db" } } }, /cannot read the calls to "db"/],
    "no port": [{ dependencies: { db: { ...db, upstream: "tcp://127.0.0.1" } } }, /port/],
    TLS: [{ dependencies: { db: { ...db, tls: { cert: "a", key: "b" } } } }, /does not end TLS/],
  };
  for (const [name, [row, says]] of Object.entries(rows)) {
    it(name, async (t) => {
      const { project } = await stage(t, await rowFor(row));
      const { code, output } = await project.squall(["check"]);
      assert.equal(code, 2, output);
      assert.match(output.replace(/\s+/g, " "), says);
    });
  }
});

trial("the gateway relays the bytes, and refuses every fault on them", async (t) => {
  const faults = [
    ...["reset", "hang", "refuse"].map((mode) => ({ kind: "outage", mode })),
    { kind: "latency", delay: "1s" },
    { kind: "network", slice: 1 },
  ];
  const radius = { allow: ["live-writes", "shared-credentials"] };
  const g = await gateway(t, {
    dependencies: { db },
    task: { http: { url: `http://${await address()}/` } },
    experiments: faults.map((fault, i) =>
      experiment({ name: `fault-${i}`, fault: { ...fault, target: "db" }, radius }),
    ),
  });
  for (const i of faults.keys()) {
    const { code, output } = await g.squall("arm", `fault-${i}`);
    assert.notEqual(code, 0);
    assert.match(output.replace(/\s+/g, " "), /every task.*squall run/);
  }
  const query = ["-XAt", "-c", "select repeat('x', 1000000)", urlAt(g.at.db)];
  const { stdout } = await promisify(execFile)("psql", query);
  assert.equal(stdout.trim().length, 1_000_000);
});
