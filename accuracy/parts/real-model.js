// The newcomer's steps, with an open-weight model in place of the script. No program here knows what
// its words mean, so each trial is printed for a reader to grade.
import { execFileSync } from "node:child_process";
import path from "node:path";

import { inRoot } from "../cases/common.js";
import { printTable } from "../harness/figures.js";
import { runIsolated } from "../harness/isolated.js";
import { onRealModel } from "../newcomer/agents.js";
import { gradeFolder } from "../newcomer/grades.js";

function findServer() {
  try {
    return execFileSync("sh", ["-c", "command -v llama-server"], { encoding: "utf8" }).trim();
  } catch {
    throw new Error("The part real-model needs llama.cpp's llama-server on PATH.");
  }
}

export async function measureRealModel(options) {
  const { binary, seed, scale, budget, model, regrade } = options;
  const { name } = onRealModel;
  const folder = path.join(options.folder, name);
  if (!regrade) {
    const llama = { server: findServer(), model: path.resolve(model) };
    const visit = inRoot("accuracy/newcomer/visit.js");
    await runIsolated(visit, { binary, name, seed, scale, budget, llama }, folder);
  }
  const { trials, exits } = gradeFolder(onRealModel, folder);
  const row = ({ command, said, truths }) => [
    `${command} ${said.name}`,
    `${said.verdict}, ${said.status}`,
    truths[0]?.story ?? said.reason,
  ];
  printTable([["Trial", "squall said", "What happened"], ...trials.map(row)]);
  return [["on a real model: `init`'s exit code", exits.init, 0, exits.init === 0]];
}
