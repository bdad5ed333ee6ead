// Whether a newcomer gets the right answer from the agent's command alone.
import fs from "node:fs";
import path from "node:path";

import { inRoot } from "../cases/common.js";
import { percent, printTable } from "../harness/figures.js";
import { runIsolated } from "../harness/isolated.js";
import { inParallel } from "../harness/pool.js";
import { twins } from "../newcomer/agents.js";
import { gradeFolder } from "../newcomer/grades.js";

const trialGrades = ["right", "inconclusive", "accused", "passed", "wrong", "void"];
const count = (list, grade) => list.filter((x) => x.grade === grade).length;

/** A line for the twin, and both accounts of each trial that is not right. */
function describe({ name, grade, trials, exits }) {
  const lines = [`${grade.padEnd(13)}${name}`];
  if (exits.init !== 0) lines.push(`  init exited with ${exits.init}`);
  for (const { command, said, truths, grade } of trials.filter((x) => x.grade !== "right")) {
    const errors = said.findings.filter((x) => x.severity === "error").map((x) => x.id);
    const truth = truths.find((x) => x.flaw) ?? truths.find((x) => x.unknown) ?? truths[0];
    lines.push(`  ${grade.padEnd(13)}${command} ${said.name}`);
    if (truth)
      lines.push(`    truth:  ${truth.unknown ?? `${truth.flaw ?? "sound"}: ${truth.story}`}`);
    lines.push(`    squall: ${[said.verdict, ...errors].join(" ")}: ${said.reason}`);
  }
  return lines.join("\n");
}

function figuresOf(results) {
  const broken = results.filter(({ bug }) => bug).length;
  const [passed, accused, right] = ["passed", "accused", "right"].map((x) => count(results, x));
  const trials = results.flatMap((x) => x.trials).filter(({ grade }) => grade !== "void");
  const flawed = trials.filter(({ truths }) => truths.some(({ flaw }) => flaw)).length;
  const all = results.reduce((sum, { doubts }) => sum + doubts, trials.length);
  const none = (measure, part, whole) => [measure, `${part} of ${whole}`, 0, part === 0];
  const most = (measure, part, whole) => [
    measure,
    `${part} of ${whole}, ${percent(part, whole)}`,
    "at least 90%",
    whole > 0 && part >= 0.9 * whole,
  ];
  return [
    none("unedited: broken agents passed", passed, broken),
    none("unedited: healthy agents accused", accused, results.length - broken),
    most("unedited: agents with the right answer", right, results.length),
    none("unedited: broken trials passed", count(trials, "passed"), flawed),
    none("unedited: sound trials accused", count(trials, "accused"), trials.length - flawed),
    most("unedited: trials with the right verdict", count(trials, "right"), all),
    none("unedited: trials with another wrong verdict", count(trials, "wrong"), all),
  ];
}

export async function measureNewcomer(options) {
  const { binary, seed, scale, budget, regrade } = options;
  const chosen = options.select(twins);
  const missing = chosen.find(({ agent }) => !fs.existsSync(agent.command[0]));
  if (missing) throw new Error(`Run scripts/install-newcomers.sh first, for ${missing.name}.`);

  const results = await inParallel(chosen, options.jobs, async (twin) => {
    const folder = path.join(options.folder, twin.name);
    const visit = inRoot("accuracy/newcomer/visit.js");
    const settings = { binary, name: twin.name, seed, scale, budget };
    if (!regrade) await runIsolated(visit, settings, folder);
    const result = { ...twin, ...gradeFolder(twin, folder) };
    console.log(describe(result));
    return result;
  });
  const row = ({ name, grade, trials, doubts, untried }) => [
    ...[name, grade],
    ...trialGrades.map((x) => count(trials, x) + (x === "inconclusive" ? doubts : 0)),
    untried,
  ];
  printTable([["Twin", "Answer", ...trialGrades, "untried"], ...results.map(row)]);
  return figuresOf(results);
}
