// Usage: node golden.js SQUALL
// Judges every saved history again, and rewrites results.jsonl.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";

const here = (...names) => path.join(fileURLToPath(new URL(".", import.meta.url)), ...names);

export const histories = fs
  .readdirSync(here("histories"))
  .map((file) => path.basename(file, ".jsonl.gz"))
  .sort();

export const savedResults = () =>
  fs.readFileSync(here("results.jsonl"), "utf8").trim().split("\n").map(JSON.parse);

const findingsOf = ({ findings }) =>
  findings.map(({ id, severity, evidence }) => `${id} ${severity} at ${evidence}`);

/** What `squall judge` concludes from one history, without the wording. */
export async function judged(squall, name, folder) {
  const file = path.join(folder, `${name}.jsonl`);
  fs.writeFileSync(file, gunzipSync(fs.readFileSync(here("histories", `${name}.jsonl.gz`))));
  const { exit, stdout, stderr } = await new Promise((resolve) => {
    execFile(squall, ["judge", file, "--json", "-"], { cwd: folder }, (error, stdout, stderr) =>
      resolve({ exit: error?.code ?? 0, stdout, stderr }),
    );
  });
  if (!stdout) throw new Error(`${name}: squall judge ended with ${exit}: ${stderr}`);
  const [result] = JSON.parse(stdout).experiments;
  const tasks = result.tasks.map((task) => ({
    group: task.group,
    verdict: task.verdict,
    duration_ms: task.duration_ms,
    faults_fired: task.faults_fired,
    findings: findingsOf(task),
  }));
  const { verdict, status } = result;
  return { name, exit, verdict, status, findings: findingsOf(result), tasks };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "squall-golden-"));
  const lines = [];
  for (const name of histories)
    lines.push(JSON.stringify(await judged(path.resolve(process.argv[2]), name, folder)) + "\n");
  fs.writeFileSync(here("results.jsonl"), lines.join(""));
  fs.rmSync(folder, { recursive: true });
}
