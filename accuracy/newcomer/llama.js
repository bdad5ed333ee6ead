import { spawn } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const port = "8090";
const threads = ["--threads", "1", "--threads-batch", "1", "--parallel", "1"];

/** {url, close}: llama.cpp's `server` on one thread, once it has loaded `model`. */
export async function startLlama({ server, model }) {
  const log = fs.openSync("llama.log", "w");
  const args = ["--model", model, "--port", port, "--ctx-size", "2048", "--jinja", ...threads];
  const child = spawn(server, args, { stdio: ["ignore", log, log] });
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => null))?.ok) {
    if (child.exitCode !== null || child.signalCode)
      throw new Error(`llama-server ended: ${fs.readFileSync("llama.log", "utf8").slice(-600)}`);
    await sleep(200);
  }
  return { url, close: () => child.kill() };
}
