// Whether `squall explore` finds planted bugs when it is given no experiment.
import fs from "node:fs";
import path from "node:path";

import yaml from "js-yaml";

import { isNode } from "../cases/common.js";
import { cases, explorations } from "../cases/index.js";
import { percent, printTable } from "../harness/figures.js";
import { inParallel } from "../harness/pool.js";
import { squall } from "../harness/squall.js";
import { onStage } from "../harness/stage.js";
import { runExperiment } from "../harness/trial.js";

const traitsOf = ({ fault, faults = [fault] }) =>
  faults.flatMap((x) => [x.kind, x.mode ?? x.mutations ?? [], x.target.split(" ")].flat());

function explore(setup, options) {
  return onStage(setup, options, async ({ folder }) => {
    const limits = ["--jobs", "1", "--budget", `${Math.ceil(10 * options.scale)}m`];
    const args = ["explore", "--seed", `${options.seed}`, "--write", "found.yaml", ...limits];
    const report = await squall(options, folder, args);
    const saved = path.join(folder, "found.yaml");
    const file = fs.existsSync(saved) ? yaml.load(fs.readFileSync(saved, "utf8")) : {};
    return { ...report.exploration, failures: file.experiments ?? [] };
  });
}

/** Only saves time: the failures most like the bug's own cases are tried first. */
function likeliestFirst(failures, agent, bug) {
  const known = cases.filter((x) => x.agent === agent && x.bugs.includes(bug));
  const shared = (one, other) => traitsOf(one).filter((x) => traitsOf(other).includes(x)).length;
  const likeness = (failure) => Math.max(...known.map((x) => shared(failure, x.experiment)));
  return failures.toSorted((a, b) => likeness(b) - likeness(a));
}

/**
 * The saved experiment that shows `bug`, if one does. By the upstreams' state, the agent must be
 * broken with that bug alone and healthy without it; and `squall run` must leave it open.
 */
async function witnessOf(bug, { name, agent }, failures, options) {
  for (const experiment of likeliestFirst(failures, agent, bug)) {
    const run = (bugs) =>
      runExperiment(
        { name: `${name}/${experiment.name}+${bugs}`, agent, bugs, experiment },
        options,
      );
    const planted = await run([bug]);
    if (planted.truth?.healthy !== false || planted.said.status !== "open") continue;
    if ((await run([])).truth?.healthy) return experiment.name;
  }
  return null;
}

async function hunt(setup, options) {
  let result = { trials: 0, single_faults: 0, exhaustive_trials: 0, took_ms: 0, failures: [] };
  const found = [];
  try {
    result = await explore(setup, options);
    if (result.stopped_by) console.log(`${setup.name} stopped early: ${result.stopped_by}`);
    for (const bug of setup.bugs) {
      const witness = await witnessOf(bug, setup, result.failures, options);
      const name = `${setup.agent.name}+${bug}`;
      console.log(witness ? `found   ${name}: ${witness}` : `MISSED  ${name}`);
      if (witness) found.push(bug);
    }
  } catch (error) {
    console.log(`FAILED  ${setup.name}: ${error.message}`);
  }
  return { ...setup, ...result, found };
}

export async function measureExplore(options) {
  // A Python agent takes seconds of CPU to start, and every trial starts one.
  const affordable = ({ agent }) => options.python || options.only || isNode(agent);
  const chosen = options.select(explorations).filter(affordable);
  const hunts = await inParallel(chosen, options.explorers, (setup) => hunt(setup, options));
  const row = (x) => [
    x.name,
    `${x.found.length} of ${x.bugs.length}`,
    ...[x.trials, x.single_faults, x.exhaustive_trials, Math.round(x.took_ms / 1000)],
  ];
  const heading = ["Exploration", "Bugs found", "Trials", "Single faults", "With pairs", "Seconds"];
  printTable([heading, ...hunts.map(row)]);

  const [found, planted] = ["found", "bugs"].map((key) => hunts.flatMap((x) => x[key]).length);
  const share = Math.max(...hunts.map((x) => x.trials / (x.exhaustive_trials || 1)));
  return [
    [
      "planted bugs that `explore` finds",
      `${found} of ${planted}, ${percent(found, planted)}`,
      "at least 95%",
      found >= 0.95 * planted,
    ],
    [
      "its trials, against every single fault and pair",
      `at most ${percent(share, 1)}`,
      "at most 20%",
      share > 0 && share <= 0.2,
    ],
  ];
}
