import assert from "node:assert/strict";
import { describe } from "node:test";

import { service, trial, verdicts } from "../support/gateway.js";
import { together } from "../support/scenario.js";
import { treated } from "../support/squall.js";
import { until } from "../support/wait.js";

const conversation = {
  task: { payload: undefined, turns: ["Find a slot", "Book it"] },
  fault: { kind: "outage", target: "tool", mode: "error", turn: 2 },
};

describe("a conversation on the gateway", together, () => {
  trial("spans a live key's turns, and no more of them than the file has", async (t) => {
    const g = await service(t, { ...conversation, radius: { percent: 100 } });
    await g.arm();
    const statuses = [];
    for (let turn = 1; turn <= 3; turn++) statuses.push((await g.ask("one")).status);
    assert.deepEqual(statuses, [200, 502, 200]);
    await until("the task is judged", async () => (await g.armed())[0].open === 0);
    const result = await g.halt();
    assert.deepEqual([result.status, verdicts(result)], ["passed", { one: "degraded" }]);
    assert.match(result.reason, /on turn 2/);
  });

  trial("is followed by canaries", async (t) => {
    const g = await service(t, conversation);
    await g.arm();
    const result = await g.result();
    assert.deepEqual([result.status, result.verdict], ["passed", "degraded"]);
    assert.deepEqual(g.seen.get(treated(result)[0].id), [200, 200, 503, 503]);
  });
});
