// Sets what squall said of one agent beside the truth, from the folder that visit.js left.
import fs from "node:fs";
import path from "node:path";

import yaml from "js-yaml";

import { gradeTrial } from "../newcomer/grades.js";
import { truthOf } from "./truth.js";

/** Only the verdict is graded: nobody has labelled the findings that these agents deserve. */
function gradeVerdict(truths, { verdict }) {
  if (verdict === "inconclusive") return "inconclusive";
  if (!truths.some((x) => x.flaw) && truths.some((x) => x.unknown)) return "void";
  const status = ["recovered", "degraded"].includes(verdict) ? "passed" : "open";
  return gradeTrial(truths, { status, verdict });
}

/** {trials, doubts, untried, commands}. `doubts` are inconclusive cases with no report. */
export function gradeFolder(folder) {
  const read = (name) => {
    const file = path.join(folder, name);
    return fs.existsSync(file) ? yaml.load(fs.readFileSync(file, "utf8")) : undefined;
  };
  const state = read("state.json");
  const written = read("project/squall.yaml")?.experiments ?? [];
  const reports = { run: read("run.json"), explore: read("explore.json") };

  function trialOf(command, said) {
    const { fault, faults = [fault] } = said.definition
      ? yaml.load(said.definition)[0]
      : written.find(({ name }) => name === said.name);
    const setting = { kinds: faults.map((x) => x.kind), deadlineSeconds: said.deadline_ms / 1000 };
    const truths = said.tasks
      .filter(({ group }) => group === "treatment")
      .map(({ id }) => truthOf(state, id, setting));
    return { command, said, truths, grade: gradeVerdict(truths, said) };
  }

  const trials = Object.entries(reports).flatMap(([command, report]) =>
    (report?.experiments ?? []).map((said) => trialOf(command, said)),
  );
  const cells = reports.explore?.exploration?.grid.flatMap((row) => row.cells) ?? [];
  const count = (wanted) => cells.filter((cell) => cell.state === wanted).length;
  const reported = trials.filter((x) => x.command === "explore" && x.grade === "inconclusive");
  return {
    trials,
    doubts: Math.max(0, count("inconclusive") - reported.length),
    untried: count("untried"),
    commands: state.commands,
  };
}
