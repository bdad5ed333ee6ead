// Usage: probe.js CELLS.json
// Runs every cell at once, and adds what each client saw as one line to CELLS.json.out. A cell that
// `mayWait` is given up `patience` seconds after the last of the others has ended. One that is
// `timed` also says how many seconds it `waited`.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [file] = process.argv.slice(2);
const { module, patience, cells } = JSON.parse(fs.readFileSync(file, "utf8"));
const clients = (await import(`./${module}.js`)).default;

/** What a handler can tell one error from another by. */
function describe(error) {
  const last = error.lastError ?? error;
  const body = last.data?.error ?? last.error?.error ?? last.error ?? embedded(last.message) ?? {};
  const name = error.name?.startsWith("AI_") ? error.name.slice(3) : error.constructor.name;
  return {
    name,
    status: name === "StreamableHTTPError" ? error.code : (last.status ?? last.statusCode),
    type: body.type ?? body.status,
    code: body.code ?? body.details?.error_code ?? last.code,
    message: `${error.message ?? JSON.stringify(error)}`,
  };
}

/** Gemini's errors hold the body in their message. */
function embedded(message) {
  try {
    return JSON.parse(message.slice(message.indexOf("{"))).error;
  } catch {
    return undefined;
  }
}

const results = {};
async function run(cell) {
  const seen = (results[cell.id] = { turns: [], waiting: true });
  seen.reported = (error) => void (seen.callback ??= describe(error));
  seen.describe = describe;
  const began = performance.now();
  try {
    await clients[cell.client]({ ...cell, url: cell.url ?? process.env[cell.env] }, seen);
  } catch (error) {
    seen.error = describe(error);
  }
  seen.waiting = false;
  if (cell.timed) seen.waited = (performance.now() - began) / 1000;
}

const all = cells.map(run);
// A client that waits for ever may hold no handle that keeps Node alive.
setInterval(() => {}, 1_000_000);
await Promise.all(all.filter((_, i) => !cells[i].mayWait));
await Promise.race([Promise.all(all), sleep(patience * 1000)]);
fs.appendFileSync(`${file}.out`, `${JSON.stringify(results)}\n`);
process.exit(0);
