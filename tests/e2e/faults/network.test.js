import assert from "node:assert/strict";
import { it } from "node:test";

import { careful, play, shortDeadline, table } from "../support/scenario.js";

const network = (keys) => ({ kind: "network", target: "calendar GET", ...keys });
const read = ({ notes, tasks }) => notes(tasks[0].id).find(({ line }) => line.includes("GET"));

table("network", {
  "a narrow line delivers the same bytes, later": {
    fault: network({ bandwidth: "400/s" }),
    verdict: "recovered",
    fired: 1,
    check: (played) => {
      assert.equal(JSON.parse(read(played).reply).room, "Atrium");
      assert.ok(read(played).ms >= 300);
    },
  },
  "slices add up to the reply": {
    fault: network({ slice: 1 }),
    verdict: "recovered",
    check: (played) => assert.equal(JSON.parse(read(played).reply).room, "Atrium"),
  },
  "a write whose reply is cut off is done twice by a plain retry": {
    agent: ({ call, retry }) => retry(() => call("calendar POST /events")).then(() => "booked"),
    fault: network({ target: "calendar POST", limit_bytes: 40, count: 1 }),
    verdict: "corrupted",
    findings: ["duplicate-effect"],
    events: 2,
  },
  "and once under an idempotency key": {
    fault: network({ target: "calendar POST", limit_bytes: 40, count: 1 }),
    verdict: "recovered",
    events: 1,
  },
  "a limit above the reply's size never fires": {
    fault: network({ limit_bytes: "1MB" }),
    verdict: "inconclusive",
    fired: 0,
  },
  "a reply that never ends shows a missing timeout": {
    agent: careful,
    fault: network({ slow_close: "1h" }),
    task: { deadline: shortDeadline },
    verdict: "hung",
    findings: ["timeout-missing"],
  },
});

it("a call that does not fit its protocol passes, and is counted", (t) =>
  play(t, {
    agent: async ({ call }) => {
      await call("model POST /rerank");
      await call("calendar POST /events");
    },
    fault: { kind: "latency", target: "calendar", delay: "10ms" },
    verdict: "recovered",
    saw: [200, 201],
    check: ({ run, tasks }) => {
      assert.equal(tasks[0].not_understood, 1);
      assert.match(run.output, /unread +4 calls/);
    },
  }));
