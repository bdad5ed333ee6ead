// Several gateways on one PostgreSQL, before an agent whose calls go to each in turn.
import assert from "node:assert/strict";

import { address, experiment, send, site } from "./gateway.js";
import { postgres } from "./postgres.js";
import { reply, serve } from "./upstreams.js";
import { until } from "./wait.js";

/** Writes once, and tries again after a failure. */
async function persistent({ call }) {
  for (let attempt = 0; attempt < 2; attempt++) if ((await call()) === 200) return 200;
  return 502;
}

/**
 * Beside the keys of `experiment`, a row may give `size`, `agent` as for `service`, `task`,
 * `dependencies`, `gateway`, and `env`, a function of a replica's number. It returns the `replicas`, each a
 * `site` with `ask`; `add`, which starts one more; the `database`; and `seen`, from task ids to the
 * statuses of their calls.
 */
export async function fleet(t, { size = 2, agent = persistent, task, env, ...row } = {}) {
  const database = await postgres(t);
  const tool = await serve(t, (_, response) => reply(response, 200, { ok: true }));
  const replicas = [];
  const seen = new Map();
  let calls = 0;
  const self = { database, replicas, seen, through: replicas };

  const own = await serve(t, async (request, response) => {
    request.resume();
    const id = request.headers["x-squall-task"];
    const statuses = seen.set(id, []).get(id);
    const call = async (replica = self.through[calls++ % self.through.length]) => {
      const options = { method: "POST", headers: { "x-squall-task": id } };
      const got = await send(`http://${replica.at.tool}/events`, options).catch(() => ({}));
      statuses.push(got.status ?? "reset");
      return got.status;
    };
    const status = await agent({ id, call, replicas });
    reply(response, status, { said: status === 200 ? "booked" : "gave up" });
  });

  self.add = async (changes) => {
    const { dependencies, gateway, ...keys } = { ...row, ...changes };
    const listen = await address();
    const plan = {
      dependencies: {
        tool: { protocol: "http", upstream: tool.url },
        ...structuredClone(dependencies),
      },
      task: {
        http: task?.queue ? undefined : { url: `${own.url}/tasks`, listen },
        payload: '{"id": "{{task}}"}',
        settle: "20ms",
        effects: ["tool POST /events"],
        ...task,
      },
      gateway,
      experiments: [experiment(keys)],
    };
    const variables = { SQUALL_LEDGER: database.url, ...env?.(replicas.length) };
    const replica = await site(t, plan, { env: variables });
    replica.ask = (id) =>
      send(`http://${listen}/tasks`, { method: "POST", headers: { "x-squall-task": id } });
    await (await replica.start()).logged("fleet-joined");
    replicas.push(replica);
    return replica;
  };

  /** Waits until `count` replicas can be armed. */
  self.gathered = (count = replicas.length) =>
    until("every replica is on the roll", async () => {
      const { json } = await replicas[0].api("POST", "/v1/experiments/it/arm", '{"dry_run": true}');
      return json.replicas?.length === count;
    });

  self.faulted = () => [...seen.keys()].filter((id) => seen.get(id).includes(503));

  /** Sends tasks through every replica in `through`, a few at once, until the result is awaited. */
  self.load = () => {
    let stopped = false;
    let sent = 0;
    const statuses = new Map();
    const users = Array.from({ length: 6 }, async () => {
      while (!stopped && sent < 20_000) {
        const id = `load-${seen.size}-${sent++}`;
        const replica = self.through[sent % self.through.length];
        statuses.set(id, (await replica.ask(id).catch(() => ({}))).status);
      }
    });
    t.after(() => (stopped = true));
    return async () => {
      stopped = true;
      await Promise.all(users);
      assert.ok(statuses.size > 0);
      return statuses;
    };
  };

  for (let i = 0; i < size; i++) await self.add();
  await self.gathered();
  return self;
}
