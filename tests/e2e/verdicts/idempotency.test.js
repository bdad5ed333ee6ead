// The `duplicate` and `restart` faults, on each shape of agent.
import assert from "node:assert/strict";

import { shortDeadline, table } from "../support/scenario.js";

const duplicate = { kind: "duplicate", target: "task" };
const restart = { kind: "restart", target: "calendar POST /events" };
const twice = { verdict: "corrupted", findings: ["duplicate-effect"], events: 2, fired: 1 };
const once = { verdict: "recovered", events: 1, fired: 1 };

const careless = async ({ call }) => void (await call("calendar POST /events"));

// Exits if it cannot read its settings at start-up. With LOCKS, so it does once it has been killed.
const coldStart = {
  faults: [restart, { kind: "outage", target: "calendar GET /slots", mode: "error" }],
  files: {
    "agent.mjs": `import fs from "node:fs";
      if (!(await fetch(process.env.CALENDAR_URL + "/slots")).ok || fs.existsSync("lock")) process.exit(1);
      export default async ({ call }) => {
        if (process.env.LOCKS) fs.writeFileSync("lock", "");
        await call("calendar POST /events", { keyed: true });
        fs.rmSync("lock", { force: true });
      };`,
  },
};

// Remembers its tasks, and refuses one that it has seen.
const declining = async ({ id, call, drop }) => {
  const fs = await import("node:fs");
  if (fs.existsSync(id)) {
    if (process.env.SILENT) await drop();
    throw new Error("a duplicate");
  }
  await call("calendar POST /events");
  fs.writeFileSync(id, "");
};

const rows = {};
for (const shape of ["process", "service", "accepting", "blpop", "stream"]) {
  rows[`${shape}: writes twice`] = { shape, fault: duplicate, agent: careless, ...twice };
  rows[`${shape}: writes under one key`] = { shape, fault: duplicate, ...once };
}

table("a task delivered twice", {
  ...rows,
  "a process that declines it with exit 1": { fault: duplicate, agent: declining, ...once },
  "a worker that dead-letters it": {
    shape: "blmove",
    fault: duplicate,
    agent: declining,
    ...once,
    check: async ({ jobs }) => assert.deepEqual(await jobs.client.keys("*"), []),
  },
  "a worker that drops it without a word": {
    shape: "blpop",
    env: { SILENT: "1" },
    fault: duplicate,
    agent: declining,
    ...once,
  },
  "a service that answers it with a 500": {
    shape: "service",
    fault: duplicate,
    agent: declining,
    ...once,
    verdict: "degraded",
    says: /reply 500 to the duplicate/,
  },
});

table("an agent killed after its write", {
  "process: writes twice": { fault: restart, agent: careless, ...twice, saw: [201] },
  "process: writes under one key": { fault: restart, ...once },
  "process: killed as often as `count` says": {
    fault: { ...restart, count: 4 },
    ...once,
    fired: 4,
    never: ["no-backoff"],
  },
  "service: writes twice": { shape: "service", fault: restart, agent: careless, ...twice },
  "service: writes under one key": { shape: "service", fault: restart, ...once },
  "service: cannot start until a second fault is lifted": { shape: "service", ...coldStart, ...once, fired: 2 },
  "service: never starts again": {
    shape: "service",
    ...coldStart,
    env: { LOCKS: "1" },
    verdict: "corrupted",
    findings: ["crashed"],
    may: ["unrecorded-failure"],
    says: /dropped the connection/,
  },
  "a worker whose list has given the message up loses it": {
    shape: "blpop",
    fault: { kind: "restart", target: "model" },
    verdict: "lost",
    may: ["unrecorded-failure"],
    says: /not taken up again after the restart/i,
    events: 0,
  },
  "a worker that never looks at what is pending loses it": {
    shape: "stream",
    task: { deadline: shortDeadline },
    fault: { kind: "restart", target: "model" },
    verdict: "lost",
    may: ["unrecorded-failure"],
    events: 0,
  },
  "a worker killed after its ack has done its work": {
    shape: "stream",
    fault: { kind: "restart", target: "jobs XACK" },
    ...once,
  },
  "a call that the kill cuts is no timeout": {
    faults: [restart, { kind: "latency", target: "model", delay: "2s", count: 1 }],
    agent: async ({ ask, call, sleep }) => {
      await Promise.all([
        ask(),
        sleep(100).then(() => call("calendar POST /events", { keyed: true })),
      ]);
    },
    ...once,
    fired: 2,
  },
});
