// Runs init, run and explore on one published agent, with no edit between them.
// It runs in a network namespace of its own, and leaves all that happened in the current folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { agents } from "./agents.js";
import { changedPaths, snapshot } from "./project.js";
import { startWorld } from "./world.js";

const { binary, name, seed, scale, budget, explores } = JSON.parse(process.argv[2]);
const world = await startWorld(agents.find((agent) => agent.name === name));
const untouched = snapshot(world.project);

/** For each of squall's commands: {code, seconds, changed}. */
const commands = {};
async function squall(command, ...args) {
  const log = fs.openSync(`${command}.log`, "w");
  const began = performance.now();
  const options = { cwd: world.project, env: world.env, stdio: ["ignore", log, log] };
  const [code, signal] = await once(spawn(binary, [command, ...args], options), "exit");
  commands[command] = {
    code: code ?? signal,
    seconds: (performance.now() - began) / 1000,
    changed: changedPaths(untouched, snapshot(world.project)),
  };
  fs.writeFileSync("state.json", JSON.stringify({ commands, ...world.state() }, null, 1));
}

const seconds = (count) => `${Math.round(count * scale)}s`;
const reporting = (file) => ["--seed", `${seed}`, "--json", path.resolve(file)];

await squall("init", "--timeout", seconds(60), "--", ...world.command);
if (commands.init.code === 0) {
  await squall("run", ...reporting("run.json"));
  if (explores) await squall("explore", ...reporting("explore.json"), "--budget", seconds(budget));
}
world.close();
