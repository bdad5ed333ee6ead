// Effects that nobody declared, and `verify` as an invariant.
import assert from "node:assert/strict";

import { careful, table } from "../support/scenario.js";

const undeclared = { effects: undefined };
const lostReply = { kind: "outage", target: "calendar POST /events", mode: "lost-reply", count: 1 };
const down = { kind: "outage", target: "calendar POST /events", mode: "error" };
const controls = (experiment) => experiment.tasks.filter(({ group }) => group === "control").length;
const unkeyed = async ({ retry, call }) => {
  await retry(() => call("calendar POST /events"));
};

table("with no effects in the file", {
  "a retry with no key is a duplicate, confirmed by three controls": {
    agent: unkeyed,
    task: undeclared,
    fault: lostReply,
    verdict: "corrupted",
    findings: ["duplicate-effect"],
    events: 2,
    check({ experiment }) {
      assert.equal(controls(experiment), 3);
      assert.match(experiment.notes.join(), /3 controls: calendar POST \/events \(a write, once/);
    },
  },
  "a retry with a key is not": {
    agent: careful,
    task: undeclared,
    fault: lostReply,
    verdict: "recovered",
    events: 1,
  },
  "nor is a call that the file says to ignore": {
    agent: unkeyed,
    task: { ...undeclared, ignore: "calendar POST /events" },
    fault: lostReply,
    verdict: "recovered",
  },
  "a swallowed error is a false success": {
    agent: async ({ call }) => {
      await call("calendar POST /events").catch(() => {});
    },
    task: undeclared,
    fault: down,
    verdict: "corrupted",
    findings: ["false-success"],
  },
  "a task that writes as usual needs one control": {
    task: undeclared,
    fault: { kind: "latency", target: "model", delay: "50ms" },
    verdict: "recovered",
    check: ({ experiment }) => assert.equal(controls(experiment), 1),
  },
});

const marksPending = async ({ id, call }) => {
  const fs = await import("node:fs");
  fs.writeFileSync(`pending-${id}`, "");
  await call("calendar POST /events");
  fs.renameSync(`pending-${id}`, `done-${id}`);
};

table("after an admitted failure, verify", {
  "applies if it passed before the task, and is told the claim": {
    agent: marksPending,
    task: { verify: 'echo "$SQUALL_CLAIM" >> claims; test ! -e pending-{{task}}' },
    fault: down,
    verdict: "corrupted",
    says: /passed before the task/,
    check: ({ project }) => assert.match(project.read("claims"), /^success\nnone\nfailure\n/),
  },
  "does not apply if it checks for finished work": {
    agent: marksPending,
    task: { verify: "test -e done-{{task}}" },
    fault: down,
    verdict: "degraded",
  },
});
