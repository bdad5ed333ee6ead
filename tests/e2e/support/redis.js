import { spawn } from "node:child_process";
import { once } from "node:events";
import os from "node:os";

import Redis from "ioredis";

import { accepts, freePort } from "./ports.js";
import { until } from "./wait.js";

export function redisCommand(port) {
  return ["redis-server", "--bind", "127.0.0.1", "--port", `${port}`, "--save", ""];
}

/** A real redis-server until test `t` ends, with a `client` that bypasses squall. */
export async function redis(t, { password, db } = {}) {
  const port = await freePort();
  const [program, ...args] = redisCommand(port);
  if (password) args.push("--requirepass", password);
  const server = spawn(program, args, { cwd: os.tmpdir(), stdio: "ignore" });
  await once(server, "spawn");
  const url = `redis://${password ? `:${password}@` : ""}127.0.0.1:${port}${db ? `/${db}` : ""}`;
  const client = new Redis(url, { lazyConnect: true });
  t.after(() => {
    client.disconnect();
    server.kill("SIGKILL");
  });
  await until("redis-server listens", () => accepts(port));
  await client.connect();
  return { port, url, client };
}
