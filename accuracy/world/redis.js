import { spawn } from "node:child_process";
import { once } from "node:events";
import os from "node:os";

import Redis from "ioredis";

import { accepts, freePort } from "../../tests/e2e/support/ports.js";
import { until } from "../../tests/e2e/support/wait.js";

/** A real redis-server, which adds every command that it runs, scripts' too, to `log`. */
export async function startRedis(log) {
  const port = await freePort();
  const options = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", ""];
  const server = spawn("redis-server", options, { cwd: os.tmpdir(), stdio: "ignore" });
  const stop = () => server.kill("SIGKILL");
  process.once("exit", stop);
  await once(server, "spawn");
  await until("redis-server listens", () => accepts(port));
  const client = new Redis(port, "127.0.0.1", { lazyConnect: true });
  const monitor = await client.monitor();
  monitor.on("monitor", (seconds, [verb, ...rest]) => {
    log.push({ at: seconds * 1000, text: [verb.toUpperCase(), ...rest].join(" ") });
  });
  return {
    url: `redis://127.0.0.1:${port}`,
    close() {
      monitor.disconnect();
      client.disconnect();
      process.off("exit", stop);
      stop();
    },
  };
}
