// `squall explore` on the naive scheduler, with the example's experiments taken out of its file.
import fs from "node:fs";
import path from "node:path";

import yaml from "js-yaml";

import { freePort } from "../../tests/e2e/support/ports.js";
import { inRoot } from "../cases/common.js";
import { printTable } from "../harness/figures.js";
import { squall } from "../harness/squall.js";

const example = inRoot("examples/scheduler");
const budgetSeconds = 180;

// The rows of the example's README: a finding, under a fault on the right target.
const flaws = {
  "retries the calendar for ever": [/retry-unbounded/, /target: "?calendar/],
  "its task limit fires inside a model call": [/timeout-inversion/, /target: "?model/],
  "acts on a corrupt task": [/invalid-accepted|partial-effects/, /kind: corrupt.*target: task/],
  "claims success with an expired token": [/false-success/, /kind: credential/],
};

function stage(options) {
  const folder = path.join(options.folder, "example");
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  const file = yaml.load(fs.readFileSync(path.join(example, "squall.yaml"), "utf8"));
  fs.writeFileSync(
    path.join(folder, "squall.yaml"),
    JSON.stringify({ ...file, experiments: undefined }),
  );
  for (const name of ["naive.js", "servers"])
    fs.symlinkSync(path.join(example, name), path.join(folder, name));
  return folder;
}

export async function measureExample(options) {
  const env = {};
  for (const name of ["REDIS", "MODEL", "AUTH", "CALENDAR"]) env[`${name}_PORT`] = await freePort();
  const args = ["explore", "--seed", `${options.seed}`, "--budget", `${budgetSeconds}s`];
  const { experiments, exploration } = await squall(options, stage(options), args, env);

  const shows = ([finding, fault], { status, findings, definition }) =>
    status === "open" && fault.test(definition) && findings.some(({ id }) => finding.test(id));
  const rows = Object.entries(flaws).map(([flaw, signs]) => [
    flaw,
    experiments.find((each) => shows(signs, each))?.name ?? "MISSED",
  ]);
  printTable([["The naive scheduler", "Found by"], ...rows]);
  const found = rows.filter(([, by]) => by !== "MISSED").length;
  const seconds = Math.round(exploration.took_ms / 1000);
  return [
    [
      "`explore` on the naive example",
      `${found} of ${rows.length} faults, in ${seconds} s`,
      "all, in three minutes",
      found === rows.length && seconds <= budgetSeconds,
    ],
  ];
}
