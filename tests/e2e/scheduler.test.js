// The table in examples/scheduler/README.md.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { freePort } from "./support/ports.js";
import { project, root } from "./support/squall.js";

const example = path.join(root, "examples/scheduler");

async function runVersion(t, agent) {
  const folder = project(t, fs.readFileSync(path.join(example, "squall.yaml"), "utf8"));
  for (const name of [`${agent}.js`, "servers"])
    fs.symlinkSync(path.join(example, name), folder.path(name));
  const env = { AGENT: agent };
  for (const name of ["REDIS", "MODEL", "AUTH", "CALENDAR"]) env[`${name}_PORT`] = await freePort();
  return folder.run([], { env });
}

function assertTable(run, rows) {
  assert.deepEqual(Object.keys(run.experiments), Object.keys(rows));
  for (const [name, [status, verdict, ...findings]] of Object.entries(rows)) {
    const experiment = run.experiments[name];
    const message = `${name}:\n${run.output}`;
    assert.equal(experiment.status, status, message);
    assert.match(experiment.verdict, verdict, message);
    for (const id of findings)
      assert.ok(
        experiment.findings.some((x) => x.id === id),
        `${id}, ${message}`,
      );
  }
}

describe("the scheduler example", { concurrency: 2 }, () => {
  it("naive: all four experiments are open", async (t) => {
    const run = await runVersion(t, "naive");
    assertTable(run, {
      "calendar-down": ["open", /hung/, "retry-unbounded"],
      "slow-model": ["open", /corrupted|hung|lost/, "timeout-inversion", "backlog-growth"],
      "corrupt-task": ["open", /corrupted/, "invalid-accepted", "partial-effects"],
      "token-expires": ["open", /corrupted/, "false-success"],
    });
    assert.equal(run.code, 1);
  });

  it("hardened: all four pass", async (t) => {
    const run = await runVersion(t, "hardened");
    assertTable(run, {
      "calendar-down": ["passed", /degraded/],
      "slow-model": ["passed", /recovered|degraded/],
      "corrupt-task": ["passed", /recovered/],
      "token-expires": ["passed", /recovered/],
    });
    assert.equal(run.code, 0);
  });
});
