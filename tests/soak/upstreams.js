// The upstreams, and the record of when each was alive.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";

import { accepts, freePort } from "../e2e/support/ports.js";
import { rabbitmq } from "../e2e/support/rabbitmq.js";
import { redisCommand } from "../e2e/support/redis.js";
import { until } from "../e2e/support/wait.js";

const script = fileURLToPath(new URL("upstream.js", import.meta.url));

/**
 * `life` is null from just before a kill until the next process accepts connections, and is new for
 * each process. So an upstream was healthy throughout if it has one `life` at both ends.
 */
async function mortal(folder, timeout, count, commandFor) {
  const ports = await Promise.all(Array.from({ length: count }, freePort));
  const [program, ...args] = commandFor(...ports.map(String));
  let running;
  const self = {
    ports,
    life: null,
    async start() {
      running = folder.start(args, { program, timeout });
      await until(`${args.join(" ")} listens`, () => accepts(ports.at(-1)));
      self.life = Symbol();
    },
    async kill() {
      self.life = null;
      assert.ok(running.child.kill("SIGKILL"), `${args.join(" ")} ended by itself`);
      await running.ended;
    },
  };
  await self.start();
  return self;
}

/** By the name of their dependency. RabbitMQ takes too long to start to be killed. */
export async function startUpstreams(t, folder, timeout) {
  const node = (kind, count) =>
    mortal(folder, timeout, count, (...ports) => [process.execPath, script, kind, ...ports]);
  const broker = await rabbitmq();
  t.after(broker.stop);
  return {
    api: await node("http", 2),
    model: await node("http", 1),
    rpc: await node("h2c", 1),
    secure: await node("tls", 1),
    cache: await mortal(folder, timeout, 1, redisCommand),
    broker: { ports: [broker.port], life: Symbol() },
  };
}
