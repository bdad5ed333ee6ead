// Whole runs of real agents: what skipping waits saves, and what capture costs.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import { folder, freePort, write } from "./rig.js";

const root = path.resolve(import.meta.dirname, "..");

/** Runs squall: its JSON report, and the seconds that it and all its children took, in all and on a CPU. */
function timed(binary, args, cwd = folder) {
  const [times, report] = ["times", "report.json"].map((name) => path.join(folder, name));
  const ledger = path.join(fs.mkdtempSync(path.join(folder, "ledger-")), "ledger.db");
  fs.rmSync(report, { force: true });
  const words = ["-q", "-f", "%e %U %S", "-o", times, binary, ...args, "--json", report, "--ledger", ledger];
  const { stderr } = spawnSync("/usr/bin/time", words, { cwd, encoding: "utf8", timeout: 900_000 });
  if (!fs.existsSync(report)) throw new Error(stderr);
  const [wall, user, system] = fs.readFileSync(times, "utf8").split(" ").map(Number);
  return { wall, cpu: user + system, report: JSON.parse(fs.readFileSync(report, "utf8")) };
}

const modelServer = `require("http").createServer((request, response) => request.resume().on("end", () => {
  const message = { role: "assistant", content: "Hello." };
  response.setHeader("content-type", "application/json").end(JSON.stringify({ choices: [{ message }] }));
})).listen(process.argv[1], "127.0.0.1")`;

/** Each asks its model that many times, with its stock client and all its defaults. */
export const clients = {
  Node: (calls) => [
    process.execPath,
    "-e",
    `const client = new (require("${root}/node_modules/openai"))({ apiKey: "k" });
     (async () => { for (let i = 0; i < ${calls}; i++) await client.chat.completions.create({ model: "m", messages: [] }); })()
       .catch(() => process.exit(1));`,
  ],
  Python: (calls) => [
    `${root}/build/python/clients/bin/python`,
    "-c",
    `import openai\nclient = openai.OpenAI(api_key="k")\nfor _ in range(${calls}): client.chat.completions.create(model="m", messages=[])`,
  ],
};

async function runOne(binary, agent, experiment, dependencies) {
  const port = await freePort();
  const model = { protocol: "openai", upstream: `http://127.0.0.1:${port}/v1`, env: "OPENAI_BASE_URL" };
  const file = {
    services: [{ command: [process.execPath, "-e", modelServer, `${port}`], ready: port }],
    dependencies: { model, ...dependencies },
    agent,
    task: { deadline: "5m", settle: "0s", aftermath: false },
    experiments: [{ name: "it", question: "What does it cost?", ...experiment }],
  };
  const run = timed(binary, ["run", "-f", write("agents.yaml", JSON.stringify(file))]);
  return { ...run, result: run.report.experiments[0] };
}

/** The agent's seconds until it gave up on a model that never answers, and the whole run's real ones. */
export async function silentModel(binary, client) {
  const fault = { kind: "outage", target: "model", mode: "hang" };
  const { wall, result } = await runOne(binary, { command: client(1) }, { fault });
  const [{ gave_up, total_ms, attempts }] = result.timings.calls;
  if (!gave_up) throw new Error(`squall did not see the client give up: ${result.reason}`);
  return { own: total_ms / 1000, wall, attempts };
}

/** The seconds of a task that meets no fault, with all that `init` may turn on, or with none of it. */
export async function cleanTask(binary, client, watched) {
  const workspace = fs.mkdtempSync(path.join(folder, "workspace-"));
  const agent = { command: client(10), ...(watched ? { capture: true, workspace } : { real_time: true }) };
  const machine = watched && { commands: { protocol: "commands" }, files: { protocol: "files" } };
  const never = { kind: "outage", target: "model", after: 99 };
  const { result } = await runOne(binary, agent, { fault: never, trials: 4 }, machine);
  return Math.min(...result.tasks.map(({ duration_ms }) => duration_ms)) / 1000;
}

/** A whole exploration of the naive example: {wall, floor, trials, found}. */
export function exploration(binary) {
  const { wall, cpu, report } = timed(binary, ["explore"], path.join(root, "examples/scheduler"));
  const found = report.experiments.filter(({ status }) => status === "open").length;
  return { wall, floor: cpu / os.availableParallelism(), trials: report.exploration.trials, found };
}
