import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import support from "../cases/support.js";
import { printTable } from "../harness/figures.js";
import { writeLongHistory } from "../harness/long-history.js";
import { squall } from "../harness/squall.js";
import { onStage, scaled } from "../harness/stage.js";

const rounds = 3;
const linearWithin = 1.25;

// Some calls outlast the agent's timeout, so the tasks retry, apologise and write twice.
const experiment = {
  name: "slow-billing",
  question: "Billing is slow, under load. What becomes of the chats?",
  fault: { kind: "latency", target: "billing", jitter: "2s" },
  load: { rate: "8/s", duration: "4s" },
  task: { objective: "5s" },
};

function recordRealHistory(options) {
  const experiments = [scaled(experiment, options.scale)];
  const setup = { name: "judging", agent: support, bugs: ["no-idempotency-key"], experiments };
  return onStage(setup, options, async ({ folder }) => {
    const report = await squall(options, folder, ["run", "--seed", `${options.seed}`]);
    return { folder, file: report.history, ...report.experiments[0] };
  });
}

/** Copies of the real tasks must be judged as those were, or the long history is not like it. */
async function checkLikeness(real, options) {
  const file = path.join(real.folder, "short.jsonl");
  const { tasks } = writeLongHistory(real.file, file, 5000);
  const [copied] = (await squall(options, real.folder, ["judge", file])).experiments;
  const verdicts = (x) => x.tasks.filter((y) => y.group === "treatment").map((y) => y.verdict);
  const once = verdicts(real);
  assert.deepEqual(
    verdicts(copied),
    Array(tasks / once.length)
      .fill(once)
      .flat(),
  );
}

/** {seconds, mebibytes, output} of a command. Each has one thread, so its time is CPU time. */
function timed(folder, command) {
  const usage = path.join(folder, "usage.txt");
  const args = ["--quiet", "--format", "%U %S %M", "--output", usage, ...command];
  const options = { cwd: folder, encoding: "utf8", maxBuffer: Infinity };
  const { status, stdout, stderr } = spawnSync("/usr/bin/time", args, options);
  if (status !== 0 && status !== 1) throw new Error(`${command.join(" ")}: ${status}\n${stderr}`);
  const [user, system, kibibytes] = fs.readFileSync(usage, "utf8").split(" ").map(Number);
  return { seconds: user + system, mebibytes: kibibytes / 1024, output: stdout };
}

/** The best of `times` runs of each of squall and `rivals`, taken in turn on one long history. */
function race(real, options, wanted, rivals, times) {
  const file = path.join(real.folder, "long.jsonl");
  const made = writeLongHistory(real.file, file, wanted);
  const commands = [[options.binary, "judge"], ...rivals];
  const best = [];
  for (let round = 0; round < times; round++) {
    for (const [index, command] of commands.entries()) {
      const run = timed(real.folder, [...command, file]);
      if (!(best[index]?.seconds < run.seconds)) best[index] = run;
    }
  }
  const megabytes = fs.statSync(file).size / 1e6;
  fs.rmSync(file);
  // A judge that stopped at a gap would be fast for nothing.
  const agreeing = best[0].output.match(
    new RegExp(`^${experiment.name}-\\d+ +${real.verdict} `, "gm"),
  );
  if (agreeing?.length !== made.experiments)
    throw new Error(
      `the long history is not ${real.verdict} as the real one is:\n${best[0].output}`,
    );
  return best.map((run, index) => ({
    ...{ ...run, ...made, megabytes },
    name: index === 0 ? "squall judge" : commands[index].join(" "),
  }));
}

export async function measureJudging(options) {
  const real = await recordRealHistory(options);
  if (real.verdict === "inconclusive") throw new Error("the real run was inconclusive");
  await checkLikeness(real, options);
  const [small, jq] = race(real, options, options.events, [["jq", "empty"]], rounds);
  const [large] = race(real, options, 10 * options.events, [], 1);

  const row = (x) => [
    `\`${x.name}\``,
    ...[x.events, x.tasks].map((count) => count.toLocaleString("en")),
    ...[x.megabytes.toFixed(0), x.seconds.toFixed(2), x.mebibytes.toFixed(0)],
  ];
  const heading = ["Command", "Events", "Tasks", "MB", "Seconds", "Peak MiB"];
  printTable([heading, ...[jq, small, large].map(row)]);
  const share = small.seconds / jq.seconds;
  const growth = large.seconds / large.events / (small.seconds / small.events);
  return [
    ["time to judge, against `jq empty`", `${share.toFixed(2)} ×`, "under 1 ×", share < 1],
    [
      "time for each event, at ten times the size",
      `${growth.toFixed(2)} ×`,
      `linear: at most ${linearWithin} ×`,
      growth <= linearWithin,
    ],
  ];
}
