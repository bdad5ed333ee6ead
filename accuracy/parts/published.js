// Whether squall is right about coding agents that others wrote, from their command alone.
import fs from "node:fs";
import path from "node:path";

import { inRoot } from "../cases/common.js";
import { percent, printTable } from "../harness/figures.js";
import { runIsolated } from "../harness/isolated.js";
import { agents } from "../published/agents.js";
import { gradeFolder } from "../published/grades.js";

const count = (trials, ...grades) => trials.filter(({ grade }) => grades.includes(grade)).length;

function summarize(name, { trials, doubts, untried, commands }) {
  const steps = Object.values(commands);
  return {
    name,
    all: trials.length + doubts,
    decided: trials.length - count(trials, "inconclusive"),
    wrong: count(trials, "accused", "passed", "wrong"),
    ungraded: count(trials, "void"),
    untried,
    seconds: Math.round(steps.reduce((sum, { seconds }) => sum + seconds, 0)),
    changed: [...new Set(steps.flatMap(({ changed }) => changed))],
  };
}

/** A line for the agent, and both accounts of each trial that is not right or has an error. */
function describe(name, { trials, commands }) {
  const ending = ([command, { code, seconds }]) =>
    `${command} exited with ${code} after ${Math.round(seconds)} s`;
  const lines = [`${name}: ${Object.entries(commands).map(ending).join(", ")}`];
  for (const { command, said, truths, grade } of trials) {
    const errors = said.findings.filter((x) => x.severity === "error").map((x) => x.id);
    if (grade === "right" && errors.length === 0) continue;
    const truth = truths.find((x) => x.flaw) ?? truths.find((x) => x.unknown) ?? truths[0];
    lines.push(`  ${grade.padEnd(13)}${command} ${said.name}`);
    if (truth) lines.push(`    truth:  ${truth.unknown ?? truth.flaw ?? "sound"}: ${truth.story}`);
    lines.push(`    squall: ${[said.verdict, ...errors].join(" ")}: ${said.reason}`);
  }
  return lines.join("\n");
}

const share = ({ decided, all }) => `${decided} of ${all}, ${percent(decided, all)}`;
const changes = ({ changed }) => changed.join(" ") || "none";

function figuresOf(result) {
  const { name, all, decided, wrong, ungraded, changed } = result;
  return [
    [`${name}: wrong verdicts`, `${wrong} of ${decided - ungraded}`, 0, wrong === 0],
    [`${name}: trials decided`, share(result), "at least 90%", all > 0 && decided >= 0.9 * all],
    [`${name}: files left changed`, changes(result), "none", changed.length === 0],
  ];
}

export async function measurePublished(options) {
  const { binary, seed, scale, budget, regrade } = options;
  const chosen = options.select(agents);
  const missing = chosen.find(({ command }) => !fs.existsSync(command[0]));
  if (missing) throw new Error(`Run scripts/install-published.sh first, for ${missing.name}.`);

  const results = [];
  // One at a time, since the wall time is a figure.
  for (const { name } of chosen) {
    const folder = path.join(options.folder, name);
    const settings = { binary, name, seed, scale, budget, explores: !options["no-explore"] };
    if (!regrade) await runIsolated(inRoot("accuracy/published/visit.js"), settings, folder);
    const graded = gradeFolder(folder);
    console.log(describe(name, graded));
    results.push(summarize(name, graded));
  }
  const row = (x) => [x.name, share(x), x.wrong, x.ungraded, x.untried, x.seconds, changes(x)];
  const heading = ["Agent", "Decided", "Wrong", "Not graded", "Untried", "Seconds", "Left changed"];
  printTable([heading, ...results.map(row)]);
  return results.flatMap(figuresOf);
}
