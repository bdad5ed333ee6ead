// Many clients and faults in one process, since Python starts slowly. A cell is one client's work
// against one dependency of its own, which may have a fault. clients/probe.js runs cells.
import assert from "node:assert/strict";
import path from "node:path";

import { gateway, trial } from "./gateway.js";
import { project, root } from "./squall.js";

export const clientFile = (name) => path.join(root, "tests/e2e/clients", name);
export const python = (environment) => path.join(root, "build/python", environment, "bin/python");

export const pythonEnv = {
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  LANGSMITH_TRACING: "false",
  PYTHONDONTWRITEBYTECODE: "1",
};

// A busy machine takes minutes over hundreds of cells.
export const longestBatch = 400_000;
export const batch = (name, body) => trial(name, body, longestBatch);

/** A runtime is {module, environment}: a file of clients/, and for Python the environment's name. */
function prepare(folder, { module, environment }, cells, patience) {
  folder.write("cells.json", JSON.stringify({ module, patience, cells }));
  const probe = environment
    ? [python(environment), clientFile("probe.py")]
    : [process.execPath, clientFile("probe.js")];
  return [...probe, "cells.json"];
}

const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Runs cells that each have their `url`, or a `command`, with no `squall run`: id → what it saw. */
export async function alone(t, runtime, cells) {
  const folder = project(t);
  const [program, ...args] = prepare(folder, runtime, cells, 1);
  const ended = await folder.start(args, { program, env: pythonEnv, timeout: longestBatch }).ended;
  assert.equal(ended.code, 0, ended.output);
  return lines(folder.read("cells.json.out"))[0];
}

/**
 * Runs cells, each with a `dependency` and perhaps a `fault`, as the one task of an experiment. A
 * fault's `target` leaves out the dependency. Gives what each cell saw in the `control` and the
 * `treatment`, and what the history holds of its treated `calls`: [{name, fired}].
 */
export async function underFaults(t, runtime, cells, { patience = 2 } = {}) {
  const folder = project(t);
  const wired = cells.map((cell, i) => ({ ...cell, name: `cell-${i}`, env: `CELL_${i}` }));
  folder.plan({
    dependencies: Object.fromEntries(
      wired.map(({ name, env, dependency }) => [name, { ...dependency, env }]),
    ),
    agent: { command: prepare(folder, runtime, wired, patience), env: pythonEnv },
    task: { deadline: `${patience + 240}s`, settle: "50ms", effects: [], aftermath: false },
    experiments: [
      {
        name: "cells",
        question: "What does each client do?",
        faults: wired
          .filter(({ fault }) => fault)
          .map(({ name, fault }) => ({ ...fault, target: `${name} ${fault.target ?? ""}`.trim() })),
      },
    ],
  });
  const run = await folder.run([], { timeout: longestBatch });
  const events = lines(folder.read(run.json.history));
  const trials = events.filter(({ type }) => type === "trial-start").map(({ purpose }) => purpose);
  const outputs = folder.has("cells.json.out") ? lines(folder.read("cells.json.out")) : [];
  const [control, treatment] = ["control", "treatment"].map((x) => outputs[trials.indexOf(x)]);
  assert.ok(treatment, run.output);

  const treated = run.json.experiments[0].tasks.find(({ group }) => group === "treatment").id;
  const own = events.filter(({ task }) => task === treated);
  const fired = new Set(own.filter(({ type }) => type === "fault").map(({ call }) => call));
  const calls = Object.fromEntries(
    wired.map(({ id, name }) => [
      id,
      own
        .filter((event) => event.type === "call-start" && event.name.dependency === name)
        .map((event) => ({
          name: `${event.name.verb} ${event.name.path}`,
          fired: fired.has(event.call),
        })),
    ]),
  );
  return { control, treatment, calls };
}

/** Runs cells against `squall serve` with nothing armed, and also each `direct` one without it. */
export async function beside(t, runtime, proxied, direct) {
  const dependencies = Object.fromEntries(
    proxied.map(({ dependency }, i) => [`cell-${i}`, { ...dependency }]),
  );
  const { at, served: running } = await gateway(t, { dependencies });
  const served = proxied.map((cell, i) => ({
    ...cell,
    id: `served ${cell.id}`,
    url: `http://${at[`cell-${i}`]}${new URL(cell.dependency.upstream).pathname}`,
  }));
  const seen = await alone(t, runtime, [...direct, ...served]);
  await running.stop();
  return seen;
}

/** What a handler can tell one error from another by. */
export const kindOf = ({ name, status, type, code } = {}) => ({
  name,
  status,
  type,
  code: code ?? undefined,
});

/** Checks every cell, and fails with all that are wrong: one fault's bug shows in many. */
export function eachCell(cells, check) {
  assert.ok(cells.length > 0);
  const wrong = cells.flatMap((cell) => {
    try {
      check(cell);
      return [];
    } catch (error) {
      return [`${cell.id}: ${error.message}`];
    }
  });
  assert.ok(wrong.length === 0, `${wrong.length} of ${cells.length} cells:\n${wrong.join("\n")}`);
}
