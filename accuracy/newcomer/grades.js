// Sets what squall said of one twin beside the truth, from the folder that visit.js left.
import fs from "node:fs";
import path from "node:path";

import yaml from "js-yaml";

import { symptoms, truthOf } from "./truth.js";

/** One of: right, inconclusive, accused, passed, wrong (the right side, but another verdict). */
export function gradeTrial(truths, { status, verdict }) {
  const flawed = truths.filter(({ flaw }) => flaw);
  if (status === "inconclusive") return "inconclusive";
  if (status === "open" && flawed.length === 0) return "accused";
  if (status !== "open" && flawed.length > 0) return "passed";
  const fits = ({ verdicts }) => verdicts?.includes(verdict) ?? true;
  return (flawed.length > 0 ? flawed : truths).some(fits) ? "right" : "wrong";
}

/** The answer that the newcomer leaves with. `triedAll` is whether explore left no case untried. */
export function gradeTwin(bug, trials, triedAll) {
  const some = (list, ...grades) => list.some(({ grade }) => grades.includes(grade));
  if (!bug) {
    if (some(trials, "accused")) return "accused";
    const ran = trials.filter(({ command }) => command === "run");
    return ran.length === 0 || some(ran, "inconclusive") ? "inconclusive" : "right";
  }
  const showing = trials.filter(({ truths }) =>
    truths.some(({ flaw, bugActed }) => bugActed && flaw === symptoms[bug]),
  );
  if (some(showing, "right", "wrong")) return "right";
  if (some(showing, "passed")) return "passed";
  // The bug never showed. That is a pass if explore tried all that it has, and doubted nothing.
  return triedAll && !some(trials, "inconclusive") ? "passed" : "inconclusive";
}

function faultKinds(experiments, { name, definition }) {
  const { fault, faults = [fault] } = definition
    ? yaml.load(definition)[0]
    : experiments.find((x) => x.name === name);
  return faults.map(({ kind }) => kind);
}

/** {grade, trials, doubts}. Explore reports one case for each kind of doubt; `doubts` are the rest. */
export function gradeFolder(twin, folder) {
  const read = (file) =>
    fs.existsSync(path.join(folder, file)) ? fs.readFileSync(path.join(folder, file), "utf8") : "";
  const lines = read("audit.jsonl").split("\n").filter(Boolean);
  const state = { ...JSON.parse(read("state.json")), audit: lines.map((x) => JSON.parse(x)) };
  const { experiments } = yaml.load(read("squall.yaml")) ?? {};
  const reports = { run: read("run.json"), explore: read("explore.json") };

  const trials = Object.entries(reports).flatMap(([command, report]) =>
    (report ? JSON.parse(report).experiments : []).map((said) => {
      const truths = said.tasks
        .filter(({ group }) => group === "treatment")
        .map((task) => truthOf(twin, state, task, faultKinds(experiments, said)));
      const unknown = !truths.some(({ flaw }) => flaw) && truths.some((x) => x.unknown);
      const grade = unknown && said.status !== "inconclusive" ? "void" : gradeTrial(truths, said);
      return { command, said, truths, grade };
    }),
  );

  const exploration = reports.explore && JSON.parse(reports.explore).exploration;
  const cells = exploration ? exploration.grid.flatMap((row) => row.cells) : [];
  const count = (wanted) => cells.filter((cell) => cell.state === wanted).length;
  const reported = trials.filter((x) => x.command === "explore" && x.grade === "inconclusive");
  return {
    grade: gradeTwin(twin.bug, trials, cells.length > 0 && count("untried") === 0),
    trials,
    doubts: Math.max(0, count("inconclusive") - reported.length),
    exits: state.exits,
    untried: count("untried"),
  };
}
