import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { shortDeadline, stage, table, together } from "../support/scenario.js";

const fault = { kind: "outage", target: "calendar" };

async function leavesItsLock({ call }) {
  const fs = await import("node:fs");
  fs.mkdirSync("lock");
  await call("calendar POST /events");
  fs.rmdirSync("lock");
}

table("an aftermath task", {
  "waits for a circuit breaker to close": {
    shape: "service",
    agent: async ({ call }) => {
      // It closes after turning two tasks away, so that the test depends on no clock.
      if (globalThis.open-- > 0) throw new Error("the breaker is open");
      await call("calendar POST /events").catch((error) => {
        globalThis.open = 2;
        throw error;
      });
    },
    fault,
    verdict: "degraded",
    check: ({ experiment }) =>
      assert.deepEqual(
        experiment.tasks.slice(-4).map(({ group, verdict }) => `${group} ${verdict}`),
        ["treatment degraded", "aftermath degraded", "aftermath degraded", "aftermath recovered"],
      ),
  },
  "is not sent where the file says so": {
    task: { aftermath: false },
    fault,
    verdict: "degraded",
    check: ({ experiment }) => assert.equal(experiment.tasks.length, 2),
  },
  "does not accuse an agent that does a task only once": {
    agent: async ({ call }) => {
      (await import("node:fs")).mkdirSync("seen");
      await call("calendar POST /events");
    },
    task: { reset: "rm -rf seen" },
    fault,
    verdict: "degraded",
    check: ({ experiment }) => assert.match(experiment.notes[0], /not looked for/),
  },
});

describe("lasting damage, with no `reset`", together, () => {
  const row = { agent: leavesItsLock, task: { deadline: shortDeadline }, fault };

  it("fails its experiment, and is named when the next one's control fails", async (t) => {
    const { plan, project } = await stage(t, row);
    const [first] = plan.experiments;
    project.plan({ ...plan, experiments: [first, { ...first, name: "later" }] });
    const { code, experiments, output } = await project.run();
    assert.equal(code, 1, output);
    assert.ok(experiments.it.findings.some(({ id }) => id === "lasting-damage"));
    assert.equal(experiments.later.verdict, "inconclusive");
    assert.match(experiments.later.reason, /lasting damage that the experiment it did/);
  });

  it("is reported by explore, which then stops", async (t) => {
    const { project } = await stage(t, row);
    const { code, output } = await project.squall(["explore", "--yes", "--jobs", "1"]);
    assert.equal(code, 1, output);
    assert.match(output, /lasting-damage/);
    assert.match(output, /did lasting damage/);
  });
});
