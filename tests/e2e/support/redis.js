import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import Redis from "ioredis";

import { accepts, freePort } from "./ports.js";
import { until } from "./wait.js";

export function redisCommand(port) {
  return ["redis-server", "--bind", "127.0.0.1", "--port", `${port}`, "--save", ""];
}

/** A real redis-server until test `t` ends, with a `client` that bypasses squall. A `cluster` has one node. */
export async function redis(t, { password, db, cluster } = {}) {
  const port = await freePort();
  const [program, ...args] = redisCommand(port);
  if (password) args.push("--requirepass", password);
  const nodes = path.join(os.tmpdir(), `squall-nodes-${randomUUID()}.conf`);
  if (cluster) {
    args.push("--cluster-enabled", "yes", "--cluster-config-file", nodes);
    args.push("--cluster-port", `${await freePort()}`, "--cluster-announce-ip", "127.0.0.1");
  }
  const server = spawn(program, args, { cwd: os.tmpdir(), stdio: "ignore" });
  await once(server, "spawn");
  const url = `redis://${password ? `:${password}@` : ""}127.0.0.1:${port}${db ? `/${db}` : ""}`;
  const client = new Redis(url, { lazyConnect: true });
  t.after(() => {
    client.disconnect();
    server.kill("SIGKILL");
    fs.rmSync(nodes, { force: true });
  });
  await until("redis-server listens", () => accepts(port));
  await client.connect();
  if (cluster) {
    await client.cluster("ADDSLOTSRANGE", 0, 16383);
    await until("the cluster is up", async () => /state:ok/.test(await client.cluster("INFO")));
  }
  return { port, url, client };
}
