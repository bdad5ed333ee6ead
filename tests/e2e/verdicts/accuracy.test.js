// A slice of `make accuracy`, so that its harness keeps working.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { cases, explorations } from "../../../accuracy/cases/index.js";
import { grade } from "../../../accuracy/harness/trial.js";
import { binary, project, root } from "../support/squall.js";

function accuracy(t, squall, only) {
  const folder = project(t);
  const args = [path.join(root, "accuracy/accuracy.js"), squall, "verdicts", "--only", only];
  return folder.squall([...args, "--scale", "5"], { program: process.execPath });
}

describe("the accuracy corpus", () => {
  it("has 80 pairs or more, about half healthy, and gives explore every bug once", () => {
    assert.ok(cases.length >= 80);
    const healthy = cases.filter(({ label }) => label.healthy).length;
    assert.ok(Math.abs(healthy / cases.length - 0.5) < 0.05, `${healthy} of ${cases.length}`);
    const bugsOf = (list) =>
      list.flatMap(({ agent, bugs }) => bugs.map((x) => `${agent.name}+${x}`));
    assert.deepEqual(bugsOf(explorations).sort(), [...new Set(bugsOf(cases))].sort());
  });

  it("grades each way of being wrong", () => {
    const healthy = { verdict: "recovered", healthy: true };
    const broken = { verdict: "corrupted", healthy: false };
    const graded = (truth, verdict, ...errors) => grade(truth, { verdict, errors });
    assert.equal(graded(healthy, "recovered"), "right");
    assert.equal(graded(healthy, "recovered", "crashed"), "accused");
    assert.equal(graded(healthy, "hung"), "accused");
    assert.equal(graded(broken, "degraded"), "passed");
    assert.equal(graded(broken, "lost"), "wrong");
    assert.equal(graded(broken, "inconclusive"), "inconclusive");
  });

  it("finds in the upstreams' state what squall finds, in Node and in Python", async (t) => {
    const run = await accuracy(t, binary, "^refunds/reply-lost|^leads/reply-lost\\+");
    assert.equal(run.code, 0, run.output);
    assert.match(run.stdout, /\| recovered +\| 1 +\| 0 /);
    assert.match(run.stdout, /\| corrupted +(\| 0 +){4}\| 2 /);
  });

  it("catches a squall that passes a broken agent", async (t) => {
    const liar = project(t).path("liar");
    const script = `"${binary}" "$@"; sed -i 's/"corrupted"/"recovered"/g; s/"error"/"warning"/g' run.json`;
    fs.writeFileSync(liar, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const run = await accuracy(t, liar, "^refunds/reply-lost\\+");
    assert.equal(run.code, 1, run.output);
    assert.match(run.stdout, /broken agents passed +\| 1 of 1 /);
  });
});
