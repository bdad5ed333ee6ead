import assert from "node:assert/strict";
import { describe } from "node:test";

import Redis from "ioredis";

import { withFaketime } from "../support/faketime.js";
import { fleet } from "../support/fleet.js";
import { gate, send, trial } from "../support/gateway.js";
import { password } from "../support/postgres.js";
import { redis } from "../support/redis.js";
import { treated } from "../support/squall.js";
import { until } from "../support/wait.js";

const once = { kind: "outage", target: "tool", mode: "error", count: 1 };
const hang = { kind: "outage", target: "tool", mode: "hang" };
const everyone = { percent: 100 };
const arm = (replica) => replica.api("POST", "/v1/experiments/it/arm");

describe("a fleet", { concurrency: 2 }, () => {
  trial("of eight under load faults exactly max_tasks tasks", async (t) => {
    const radius = { percent: 40, max_tasks: 12, max_concurrent: 3 };
    const { replicas, load, faulted } = await fleet(t, { size: 8, fault: once, radius });
    const stop = load();
    await replicas[3].arm();
    const result = await replicas[3].result();
    const statuses = await stop();
    assert.match(result.stopped_by, /max_tasks/);
    assert.deepEqual([result.verdict, result.findings], ["recovered", []]);
    assert.deepEqual(
      treated(result)
        .map(({ id }) => id)
        .sort(),
      faulted().sort(),
    );
    assert.equal(faulted().length, 12);
    for (const task of treated(result))
      assert.deepEqual([task.verdict, task.calls, task.faults_fired], ["recovered", 2, 1]);
    assert.deepEqual([...new Set(statuses.values())], [200]);
  });

  trial("judges a task across replicas as one, and any replica has the result", async (t) => {
    const agent = async ({ call }) => (await call(), await call(), await call(), 200);
    const radius = { ...everyone, max_tasks: 1 };
    const fault = { ...once, after: 1 };
    const { replicas, seen, database } = await fleet(t, { size: 3, agent, fault, radius });
    await replicas[0].arm();
    assert.equal((await replicas[2].armed())[0].run, replicas[0].run);
    assert.match((await arm(replicas[2])).json.error, /already armed/);
    await replicas[1].ask("crosses");
    assert.deepEqual(seen.get("crosses"), [200, 503, 200]);
    replicas[2].run = replicas[0].run;
    const result = await replicas[2].result();
    assert.equal(result.verdict, "corrupted");
    assert.equal(result.findings[0].id, "duplicate-effect");
    assert.equal((await replicas[1].folder.squall(["status", "--ledger", database.url])).code, 1);
    for (const { served } of replicas) assert.ok(!served.stderr().includes(password));
  });

  trial("follows canaries through any replica, whatever its clock says", async (t) => {
    const env = (number) =>
      number > 0 && {
        ...withFaketime(),
        FAKETIME: number === 1 ? "+2h" : "-3d",
        FAKETIME_DONT_FAKE_MONOTONIC: "1",
      };
    const { replicas } = await fleet(t, { size: 3, fault: once, trials: 3, env });
    await replicas[1].arm();
    const result = await replicas[1].result();
    assert.deepEqual([result.verdict, result.findings, result.faults_fired], ["recovered", [], 3]);
  });

  trial("follows a queue's canary to a worker at another replica", async (t) => {
    const broker = await redis(t);
    const { replicas } = await fleet(t, {
      dependencies: { jobs: { protocol: "redis", upstream: broker.url } },
      task: { queue: { dependency: "jobs", name: "tasks" }, success: { call: "jobs RPUSH done" } },
      fault: once,
    });
    const worker = new Redis(`redis://${replicas[1].at.jobs}`, { retryStrategy: null });
    t.after(() => worker.disconnect());
    await worker.on("error", () => {}).ping();
    const working = (async () => {
      for (let handled = 0; handled < 2; handled++) {
        const { id } = JSON.parse((await worker.blpop("tasks", 0))[1]);
        const options = { method: "POST", headers: { "x-squall-task": id } };
        for (const { at } of replicas)
          if ((await send(`http://${at.tool}/events`, options)).status === 200) break;
        await worker.rpush("done", id);
      }
    })();
    await replicas[0].arm();
    const { verdict, reason } = await replicas[0].result();
    assert.equal(verdict, "recovered", reason);
    await working;
  });

  trial("lets go of held calls everywhere when any replica is halted", async (t) => {
    const agent = async ({ call, replicas }) => ((await call(replicas[1])) === 200 ? 200 : 502);
    const { replicas } = await fleet(t, { size: 3, agent, fault: hang, radius: everyone });
    await replicas[0].arm();
    const held = replicas[0].ask("held");
    await replicas[0].reaches("faults_fired", 1);
    assert.match((await replicas[2].squall("halt")).stdout, /\bit\b/);
    await held;
    assert.match((await replicas[0].result()).stopped_by, /^halted by/);
    assert.equal((await replicas[1].ask("later")).status, 200);
  });

  trial("refuses to arm where a replica has another radius", async (t) => {
    const { replicas, add } = await fleet(t, { size: 1, radius: { percent: 1 } });
    await add({ radius: { percent: 50 } });
    await until("it is refused", async () => {
      const { json } = await replicas[0].api("POST", "/v1/experiments/it/arm", '{"dry_run": true}');
      return /has another version of it/.test(json.error);
    });
  });

  trial("takes in a new replica, and goes on when one shuts down", async (t) => {
    const made = await fleet(t, { fault: once, radius: { ...everyone, max_tasks: 1 } });
    const [leader, leaver] = made.replicas;
    await leader.arm();
    const joiner = await made.add();
    await joiner.served.logged("armed");
    await leaver.served.stop();
    made.through = [leader, joiner];
    const stop = made.load();
    const result = await leader.result();
    await stop();
    assert.match(result.stopped_by, /max_tasks/);
    assert.deepEqual([result.findings, made.faulted().length], [[], 1]);
  });
});

trial("a fleet leaves out a task that began at another replica before arming", async (t) => {
  const task = { http: undefined, success: { call: "tool POST /done" }, effects: [] };
  const { replicas } = await fleet(t, { task, radius: { percent: 100 } });
  const call = async (replica, id) =>
    (await send(`http://${replica.at.tool}/slots`, { headers: { "x-squall-task": id } })).status;
  await call(replicas[1], "older");
  await replicas[0].arm();
  assert.deepEqual([await call(replicas[0], "older"), await call(replicas[0], "newer")], [200, 503]);
});

describe("a fleet in trouble", { concurrency: 3 }, () => {
  const signal = (replica, name) => replica.served.child.kill(name);
  const troubles = {
    "a replica is killed": { strike: ({ replicas }) => signal(replicas[2], "SIGKILL") },
    "a replica is paused": {
      strike: ({ replicas }) => signal(replicas[2], "SIGSTOP"),
      mend: ({ replicas }) => signal(replicas[2], "SIGCONT"),
    },
    "the database stops": {
      strike: ({ database }) => database.stop(),
      mend: ({ database }) => database.start(),
    },
    "the database is paused": {
      strike: ({ database }) => database.pause(),
      mend: ({ database }) => database.resume(),
    },
  };

  for (const [name, { strike, mend }] of Object.entries(troubles)) {
    trial(`keeps the cap, spares the rest and accuses nobody when ${name}`, async (t) => {
      const struck = gate();
      // The first task's write goes unseen, and it then claims success.
      const agent = async ({ id, call }) => {
        if ((await call()) === 200) return 200;
        if (id === "first") return struck.then(() => 200);
        return (await call()) === 200 ? 200 : 502;
      };
      const radius = { ...everyone, max_tasks: 6, max_concurrent: 3 };
      const made = await fleet(t, { size: 3, agent, fault: once, radius });
      const [leader] = made.replicas;
      made.through = made.replicas.slice(0, 2);
      await leader.arm();
      const first = leader.ask("first");
      await leader.reaches("faults_fired", 1);
      const stop = made.load();
      await strike(made);
      struck.open();
      await first;
      const result = await leader.result();
      await mend?.(made);
      const statuses = await stop();

      assert.match(result.stopped_by, /^aborted: the (replica|database)/);
      assert.deepEqual(result.findings, []);
      assert.equal(treated(result).find(({ id }) => id === "first").verdict, "inconclusive");
      assert.ok(made.faulted().length <= 6);
      assert.deepEqual([...new Set(statuses.values())], [200]);
      if (!mend) return;
      await made.gathered();
      await until("it can be armed again", async () => (await arm(leader)).status === 201);
    });
  }

  trial("stops by itself when its leader is gone", async (t) => {
    const agent = async ({ call, replicas }) => ((await call(replicas[1])) === 200 ? 200 : 502);
    const { replicas } = await fleet(t, { agent, fault: hang, radius: everyone });
    await replicas[0].arm();
    const held = replicas[1].ask("held");
    await replicas[1].reaches("faults_fired", 1);
    signal(replicas[0], "SIGKILL");
    await held;
    await replicas[1].served.logged("lease-lost");
    assert.equal((await replicas[1].ask("later")).status, 200);
  });

  trial("proxies without its database, and says that it cannot arm", async (t) => {
    const { replicas, database } = await fleet(t, { size: 1 });
    await database.stop();
    await replicas[0].served.stop();
    await replicas[0].start();
    assert.equal((await replicas[0].ask("any")).status, 200);
    const { status, json } = await arm(replicas[0]);
    assert.equal(status, 503);
    assert.match(json.error, /without the fleet's database/);
    assert.ok(!json.error.includes(password));
  });
});
