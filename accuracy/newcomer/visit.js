// Does what a newcomer does with one twin: init, run and explore, with no edit between them.
// It runs in a network namespace of its own, and leaves all that happened in the current folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { onRealModel, twins } from "./agents.js";
import { startWorld } from "./world.js";

const { binary, name, seed, scale, budget, llama } = JSON.parse(process.argv[2]);
const { agent, bug } = [...twins, onRealModel].find((twin) => twin.name === name);
const keys = {
  openai: { OPENAI_API_KEY: "sk-newcomer-openai" },
  llama: { OPENAI_API_KEY: "unused-by-llama" },
  anthropic: { ANTHROPIC_API_KEY: "sk-newcomer-anthropic" },
  gemini: { GOOGLE_API_KEY: "newcomer-gemini" },
};

const world = await startWorld(agent, seed, llama);
const env = {
  PATH: "/usr/bin:/bin",
  HOME: path.resolve("home"),
  // Outside this folder, which is the agent's workspace and is put back after each trial.
  AUDIT_FILE: `${process.cwd()}.audit.jsonl`,
  BUG: bug,
  ...Object.assign({}, ...Object.values(agent.upstreams).map((kind) => keys[kind])),
  ...(agent.url && { PORT: "8080" }),
  ...agent.env,
  ...world.env,
};
fs.mkdirSync(env.HOME);
fs.writeFileSync(env.AUDIT_FILE, "");

const seconds = (count) => `${Math.round(count * scale)}s`;
const exits = {};
async function squall(command, ...args) {
  const log = fs.openSync(`${command}.log`, "w");
  const child = spawn(binary, [command, ...args], { env, stdio: ["ignore", log, log] });
  [exits[command]] = await once(child, "exit");
  fs.copyFileSync(env.AUDIT_FILE, "audit.jsonl");
  fs.writeFileSync("state.json", JSON.stringify({ exits, ...world.state }, null, 1));
}

const { payload, url, command } = agent;
const task = typeof payload === "string" ? payload : JSON.stringify(payload);
const flags = [...(task ? ["--payload", task] : []), ...(url ? ["--url", url] : [])];
await squall("init", ...flags, "--timeout", seconds(60), "--", ...command);
if (exits.init === 0) {
  await squall("run", "--seed", `${seed}`, "--json", "run.json");
  await squall(
    "explore",
    "--seed",
    `${seed}`,
    "--json",
    "explore.json",
    "--budget",
    seconds(budget),
  );
}
fs.rmSync(env.AUDIT_FILE);
world.close();
