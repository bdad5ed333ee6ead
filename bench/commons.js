// A commons that holds many runs, for the benchmark of its index.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { folder, freePort, loadCores, proxyCore, run, start } from "./rig.js";

const experiments = 20;

// Each run is of one experiment, and one in seven fails.
function entry(number) {
  const id = `run-${number}`;
  const at = new Date(Date.UTC(2027, 0, 1) + number * 60_000).toISOString().replace(".000", "");
  const failure = { verdict: "lost", status: "open", findings: [{ id: "crashed", summary: "The agent crashed." }] };
  const experiment = {
    name: `experiment-${number % experiments}`, question: "Does the agent give up in time?", fingerprint: "f", seed: 1,
    verdict: "degraded", status: "passed", reason: "It gave up after three attempts.", ...(number % 7 === 0 && failure),
  };
  const author = { name: "ci", kind: "agent", operator: "bench" };
  if (number === 1) return { number, at, author, kind: "visibility", public: true };
  return { number, at, author, kind: "run", run: id, result: { run: id, started: at, by: "ci", experiments: [experiment] } };
}

/** Imports that many runs into a new SQLite ledger and serves it. `index` and `search` give the milliseconds of one GET. */
export async function commonsOf(binary, runs) {
  const lines = [{ format: "squall-commons", version: 1 }];
  for (let number = 1; number <= runs + 1; number++) lines.push({ project: "bench", entry: entry(number) });
  lines.push({ lines: lines.length + 1 });
  const file = path.join(folder, `${runs}.jsonl`);
  fs.writeFileSync(file, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const ledger = ["--ledger", path.join(folder, `${runs}.db`)];
  await run(`${loadCores},${proxyCore}`, [binary, "commons", "import", file, ...ledger]);
  const port = await freePort();
  const server = await start(proxyCore, [binary, "commons", "--listen", `127.0.0.1:${port}`, ...ledger], port);

  async function time(page, expected) {
    const began = performance.now();
    const response = await new Promise((resolve, reject) =>
      http.get(`http://127.0.0.1:${port}/p/bench/${page}`, { agent: false }, resolve).on("error", reject));
    const body = await text(response);
    if (!body.includes(expected)) throw new Error(`${page} answered ${response.statusCode} without "${expected}"`);
    return performance.now() - began;
  }
  return { index: () => time("", `run-${runs + 1}.html`), search: () => time("search.html?q=nowhere", "Search"), stop: server.stop };
}
