// Processes for the benchmarks. The proxy under test has the last core to itself; the load and the
// upstream share the others.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const cores = os.availableParallelism();
export const proxyCore = String(cores - 1);
export const loadCores = `0-${Math.max(0, cores - 2)}`;

// A proxy needs two descriptors for each stream.
const descriptors = Number(/open files\s+(\d+)/.exec(fs.readFileSync("/proc/self/limits", "utf8"))[1]);
export const mostStreams = Math.min(10_000, Math.floor(descriptors / 2) - 200);

export const folder = fs.mkdtempSync(path.join(os.tmpdir(), "squall-bench-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  fs.rmSync(folder, { recursive: true, force: true });
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

export function write(name, text) {
  fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}

export async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await promisify(server.close).call(server);
  return port;
}

/** Runs a command to its end on those cores, and gives its output. */
export async function run(on, command) {
  const options = { cwd: folder, timeout: 900_000 };
  return (await promisify(execFile)("taskset", ["-c", on, ...command.map(String)], options)).stdout;
}

/** Starts a command on those cores, and waits until `port`, if given, accepts. */
export async function start(on, command, port) {
  const child = spawn("taskset", ["-c", on, ...command.map(String)], { cwd: folder });
  let errors = "";
  child.stderr.on("data", (text) => (errors = (errors + text).slice(-2000)));
  children.add(child);
  const ended = once(child, "exit").then(() => children.delete(child));
  for (let tries = 0; port && !(await accepts(port)); tries++) {
    if (tries > 500 || !children.has(child)) throw new Error(`${command[0]} did not start\n${errors}`);
    await sleep(20);
  }
  const tasks = () => fs.readdirSync(`/proc/${child.pid}/task`).map((id) => `/proc/${child.pid}/task/${id}`);
  const kilobytes = (field) => Number(RegExp(`${field}:\\s*(\\d+)`).exec(fs.readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]);
  return {
    child,
    port,
    stop: () => (child.kill("SIGKILL"), ended),
    /** Microseconds on a CPU, in the kernel too, of all its threads. */
    cpu: () => tasks().reduce((sum, task) => sum + parseInt(fs.readFileSync(`${task}/schedstat`, "utf8")), 0) / 1000,
    /** Resident bytes: now, and the most so far. */
    memory: () => 1024 * kilobytes("VmRSS"),
    peak: () => 1024 * kilobytes("VmHWM"),
  };
}

function accepts(port) {
  return new Promise((resolve) => {
    const socket = net.connect(port, "127.0.0.1", () => (socket.destroy(), resolve(true)));
    socket.on("error", () => resolve(false));
  });
}
