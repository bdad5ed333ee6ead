// Sets one agent up among fresh upstreams, with the experiment file that its team would write.
import fs from "node:fs";
import path from "node:path";

import { freePort } from "../../tests/e2e/support/ports.js";
import { inRoot, isNode } from "../cases/common.js";
import { startWorld } from "../world/world.js";

const callTimeoutMs = 1500;
const scaledKeys = new Set(["deadline", "objective", "delay", "for"]);

export function milliseconds(duration) {
  const units = { ms: 1, s: 1000, m: 60_000 };
  const parts = [...duration.matchAll(/([\d.]+) ?(ms|s|m)/g)];
  return parts.reduce((sum, [, count, unit]) => sum + count * units[unit], 0);
}

export function scaled(value, scale) {
  const stretch = (key, each) =>
    scaledKeys.has(key) && each ? `${Math.round(milliseconds(each) * scale)}ms` : each;
  return JSON.parse(JSON.stringify(value, stretch));
}

function environment(agent, bugs, folder, scale) {
  const witness = isNode(agent)
    ? { NODE_OPTIONS: `--import="${inRoot("accuracy/witness/witness.js")}"` }
    : { PYTHONPATH: ["witness", "agents"].map((x) => inRoot(`accuracy/${x}`)).join(":") };
  return {
    ...witness,
    WITNESS: path.join(folder, "witness.jsonl"),
    BUGS: bugs.join(","),
    TIMEOUT_MS: String(Math.round(callTimeoutMs * scale)),
    OPENAI_API_KEY: "sk-corpus-openai",
    ANTHROPIC_API_KEY: "sk-corpus-anthropic",
    GEMINI_API_KEY: "corpus-gemini",
    OPENAI_AGENTS_DISABLE_TRACING: "1",
    LANGSMITH_TRACING: "false",
    ...agent.env,
  };
}

/** Calls `use` with {folder, task, state}, then stops the upstreams. `experiments` come scaled. */
export async function onStage({ name, agent, bugs, experiments }, options, use) {
  const folder = path.join(options.folder, name.replaceAll("/", "."));
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  const world = await startWorld(agent.dependencies, options.seed);
  try {
    const env = environment(agent, bugs, folder, options.scale);
    const task = scaled(agent.task, options.scale);
    if (task.http) env.PORT = String(await freePort());
    const { dependencies } = world;
    const file = {
      version: 1,
      dependencies,
      agent: { command: agent.command, env },
      task,
      experiments,
    };
    const text = JSON.stringify(file, null, 2)
      .replace("%PORT%", env.PORT)
      .replaceAll("%QUEUE%", world.queue);
    fs.writeFileSync(path.join(folder, "squall.yaml"), text);
    fs.writeFileSync(env.WITNESS, "");

    function state() {
      const lines = fs.readFileSync(env.WITNESS, "utf8").split("\n").filter(Boolean);
      fs.writeFileSync(path.join(folder, "upstreams.json"), JSON.stringify(world.state, null, 1));
      const entries = lines.map((line) => JSON.parse(line));
      // Beside a worker, a process that is started for one task is its producer.
      const producers = entries.filter((x) => task.queue && x.kind === "start" && x.task);
      const journal = entries.filter(({ pid }) => !producers.some((x) => x.pid === pid));
      return { ...world.state, journal };
    }
    return await use({ folder, task, state });
  } finally {
    world.close();
  }
}
