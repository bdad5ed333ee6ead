import { Worker } from "node:worker_threads";

import { cases } from "../cases/index.js";
import { printTable } from "../harness/figures.js";
import { inParallel } from "../harness/pool.js";
import { seeded } from "../harness/random.js";
import { describe, runCase } from "../harness/trial.js";

const sampleSize = 10;

/** Half healthy and half broken, where there are enough of each. */
function sampleOf(all, seed) {
  const shuffled = seeded(seed, "stability").shuffle(all);
  const half = (healthy) =>
    shuffled.filter((x) => x.label.healthy === healthy).slice(0, sampleSize / 2);
  return [...half(true), ...half(false)];
}

/** An error finding opens an experiment whatever its verdict, so it is part of the outcome. */
function outcome({ said }) {
  if (!said) return "no result";
  return said.errors.length > 0 ? `${said.verdict} with errors` : said.verdict;
}

export async function measureStability(options) {
  const sample = sampleOf(options.select(cases), options.seed);
  const reruns = Array.from({ length: options.reruns }, (_, index) => index + 1);
  const runs = reruns.flatMap((rerun) => sample.map((each) => ({ each, rerun })));
  const busyCore = new Worker("for (;;);", { eval: true });
  const results = await inParallel(runs, options.jobs, async ({ each, rerun }) => {
    const name = `${each.name}.${rerun}`;
    const result = await runCase({ ...each, name }, { ...options, seed: options.seed + rerun });
    if (result.grade !== "right") console.log(describe(result));
    return { ...result, each };
  }).finally(() => busyCore.terminate());

  const tallies = sample.map((each) => {
    const outcomes = results.filter((x) => x.each === each).map(outcome);
    return [...new Set(outcomes)].map((x) => `${outcomes.filter((y) => y === x).length} × ${x}`);
  });
  const rows = sample.map(({ name }, index) => [name, tallies[index].join(", ")]);
  printTable([["Case", "Outcomes"], ...rows]);
  const steady = tallies.filter((tally) => tally.length === 1).length;
  const voided = results.filter((x) => x.grade === "void").length;
  return [
    [
      "reruns in which the state did not bear the label out",
      `${voided} of ${runs.length}`,
      0,
      voided === 0,
    ],
    [
      `same verdict over ${options.reruns} reruns, one core kept busy`,
      `${steady} of ${sample.length}`,
      "every case",
      steady === sample.length,
    ],
  ];
}
