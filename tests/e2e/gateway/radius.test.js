// An experiment on live traffic stays inside its radius, and stops when harm spreads beyond it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { describe } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import Redis from "ioredis";

import { experiment, gate, gateway, keys, send, service, site, trial } from "../support/gateway.js";
import { freePort } from "../support/ports.js";
import { redis } from "../support/redis.js";
import { together } from "../support/scenario.js";
import { treated } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const everyone = { percent: 100 };
const allJudged = (g) => until("no task is open", async () => (await g.armed())[0].open === 0);
const times = (count, action) => Promise.all(keys(count).map(() => action().catch(() => {})));

/** Repeats `action` until the result comes. */
async function resultWhile(g, action) {
  let result;
  const judged = g.result().then((got) => (result = got));
  for (let i = 0; i < 2000 && !result; i++) await action(i);
  return judged;
}

describe("untreated requests abort an experiment when they", together, () => {
  const beginStream = (response, then) => response.writeHead(200).write("data: 1\n\n", then);
  const harms = {
    "are refused": [(response) => reply(response, 401, {}), /unauthorized/],
    "are sent to sign in": [
      (response) => response.writeHead(302, { location: "/login" }).end(),
      /redirected/,
    ],
    "are cut short": [(response) => beginStream(response, () => response.destroy()), /cut short/],
  };
  for (const [name, [harm, says]] of Object.entries(harms)) {
    trial(name, async (t) => {
      let spoiled = false;
      const tool = (_, response) => (spoiled ? harm(response) : reply(response, 200, {}));
      const g = await service(t, { tool, radius: everyone });
      await times(50, g.call);
      await g.arm();
      await g.ask("one");
      spoiled = true;
      await times(20, g.call);
      const result = await g.result();
      assert.match(result.stopped_by, /untreated requests to tool got worse/);
      assert.match(result.stopped_by, says);
      assert.equal(result.status, "inconclusive");
    });
  }

  trial("stall, though not when their callers leave a stream that flows", async (t) => {
    const tool = ({ url }, response) =>
      url === "/stream" ? beginStream(response) : reply(response, 200, {});
    const g = await service(t, { tool, radius: everyone });
    const leaveAfter = (wait) => () =>
      new Promise((resolve) => {
        const request = http.get(`http://${g.at.tool}/stream`, { agent: false }, async () => {
          await sleep(wait);
          resolve(request.destroy());
        });
        request.on("error", () => {});
      });
    await times(50, g.call);
    await g.arm();
    await times(20, leaveAfter(0));
    await times(20, leaveAfter(1500));
    const [, stalled] = /(\d+) of \d+ stalled/.exec((await g.result()).stopped_by);
    assert.ok(stalled <= 20, stalled);
  });

  trial("hang, though the last task has been judged", async (t) => {
    let spoiled = false;
    const tool = (_, response) => spoiled || reply(response, 200, {});
    const g = await service(t, { tool, radius: { ...everyone, max_tasks: 1 } });
    for (let i = 0; i < 20; i++) await g.call();
    await g.arm();
    await g.ask("one");
    spoiled = true;
    times(3, g.call);
    const result = await g.result();
    assert.match(result.stopped_by, /untreated requests to tool .* 3 of 3 waited/);
    assert.equal(result.status, "inconclusive");
  });

  trial("get errors from Redis", async (t) => {
    const [tool, cache] = [await serve(t, (_, response) => response.end()), await redis(t)];
    const g = await gateway(t, {
      dependencies: {
        tool: { protocol: "http", upstream: tool.url },
        cache: { protocol: "redis", upstream: cache.url },
      },
      task: { success: { call: "tool POST /done" } },
      experiments: [experiment({ radius: everyone })],
    });
    const client = new Redis(`redis://${g.at.cache}`, { retryStrategy: null }).on("error", () => {});
    t.after(() => client.disconnect());
    await times(50, () => client.incr("count"));
    await g.arm();
    await cache.client.set("count", "not a number");
    await times(20, () => client.incr("count"));
    assert.match((await g.result()).stopped_by, /untreated requests to cache .* failed/);
  });
});

describe("a queue that grows", together, () => {
  const kinds = {
    list: (client) => client.rpush("tasks", "{}"),
    stream: (client) => client.xadd("tasks", "*", "data", "{}"),
  };
  for (const [type, push] of Object.entries(kinds)) {
    trial(`aborts the experiment, here a ${type}`, async (t) => {
      const [tool, jobs] = [await serve(t, (_, response) => response.end()), await redis(t)];
      if (type === "stream") await jobs.client.xgroup("CREATE", "tasks", "all", "$", "MKSTREAM");
      const g = await gateway(t, {
        dependencies: {
          tool: { protocol: "http", upstream: tool.url },
          jobs: { protocol: "redis", upstream: jobs.url },
        },
        task: {
          queue: { dependency: "jobs", name: "tasks", type },
          ...{ payload: "{}", settle: "20ms", effects: [] },
          ...{ success: { call: "tool POST /done" }, failure: { call: "tool POST /failed" } },
        },
        experiments: [
          experiment({
            fault: { kind: "outage", target: "tool GET", mode: "error" },
            radius: everyone,
          }),
        ],
      });
      await g.arm();
      const headers = { "x-squall-task": "one" };
      await send(`http://${g.at.tool}/slots`, { headers });
      await send(`http://${g.at.tool}/failed`, { method: "POST", headers });
      const result = await resultWhile(g, () => push(jobs.client).then(() => sleep(20)));
      assert.match(result.stopped_by, /the queue tasks is growing/);
      assert.equal(result.status, "inconclusive");
    });
  }
});

describe("the baseline", together, () => {
  trial("is measured before any task is treated, if the gateway has none", async (t) => {
    let calls = 0;
    const tool = (_, response) => reply(response, ++calls % 3 === 0 ? 500 : 200, {});
    const g = await service(t, { tool, radius: { ...everyone, max_tasks: 1 } });
    const arming = g.api("POST", "/v1/experiments/it/arm");
    await until("it is being armed", async () => (await g.armed()).length > 0);
    await Promise.all([g.ask("early"), times(60, g.call)]);
    g.run = (await arming).json.run;
    for (let i = 0; i < 10; i++) await times(20, g.call);
    await g.ask("late");
    const result = await g.result();
    assert.deepEqual([result.status, treated(result).length], ["passed", 1]);
    assert.ok(!g.seen.get("early").includes(503));
  });
});

describe("the control group", together, () => {
  trial("aborts the experiment when a fault spreads to it with no bad status", async (t) => {
    let spoiled = false;
    async function agent({ call }) {
      const status = await call(spoiled ? "GET" : "POST");
      spoiled ||= status !== 200;
      return status === 200 ? 200 : 502;
    }
    const task = { effects: ["tool POST /slots"] };
    const g = await service(t, { agent, task, radius: { percent: 30 } });
    await g.arm();
    const result = await resultWhile(g, (i) => g.ask(`task-${i}`));
    assert.match(result.stopped_by, /the control group is failing/);
    assert.equal(result.status, "inconclusive");
  });
});

describe("a key that many requests share", together, () => {
  trial("meets no fault once a second request has brought it", async (t) => {
    const second = gate();
    let requests = 0;
    async function agent({ call }) {
      if (++requests > 1) return call();
      const status = await call();
      return second.then(() => status);
    }
    const g = await service(t, { agent, radius: { ...everyone, max_tasks: 1 } });
    await g.arm();
    const first = g.ask("shared");
    await g.reaches("faults_fired", 1);
    const others = await Promise.all(keys(20).map(() => g.ask("shared")));
    second.open();
    assert.equal((await first).status, 503);
    assert.deepEqual([...new Set(others.map(({ status }) => status))], [200]);
    const result = await g.result();
    assert.match(result.reason, /another request .* same key/i);
    assert.match(result.advice, /task\.key/);
  });

  trial("may be a caller's retry of a task that failed", async (t) => {
    const g = await service(t, { task: { settle: "30s" }, radius: { ...everyone, max_tasks: 1 } });
    await g.arm();
    assert.deepEqual([(await g.ask("again")).status, (await g.ask("again")).status], [502, 200]);
    assert.equal((await g.result()).status, "passed");
  });
});

describe("a task", together, () => {
  trial("that never meets the fault gives its place back", async (t) => {
    const agent = ({ id, call }) => (id.startsWith("idle") ? 200 : call());
    const g = await service(t, { agent, radius: { ...everyone, max_tasks: 1 } });
    await g.arm();
    for (const id of [...keys(3, "idle"), "busy"]) {
      await allJudged(g);
      await g.ask(id);
    }
    const result = await g.result();
    assert.deepEqual([result.status, result.faults_fired], ["passed", 1]);
  });

  const carriers = {
    header: [undefined, (id) => ({ headers: { "x-squall-task": id } })],
    body: [{ json: "/id" }, (id) => ({ body: JSON.stringify({ id }) })],
  };
  for (const [name, [key, carrying]] of Object.entries(carriers)) {
    trial(`that began before arming stays out, with its key in a ${name}`, async (t) => {
      const tool = await serve(t, (request, response) => request.resume() && response.end());
      const fault = { kind: "outage", target: "tool POST /search", mode: "error" };
      const g = await gateway(t, {
        dependencies: { tool: { protocol: "http", upstream: tool.url } },
        task: { key, success: { call: "tool POST /done" } },
        experiments: [experiment({ fault, radius: everyone })],
      });
      const call = async (id, route) =>
        (await send(`http://${g.at.tool}${route}`, { method: "POST", ...carrying(id) })).status;
      await call("older", "/events");
      await g.arm();
      assert.deepEqual([await call("older", "/search"), await call("newer", "/search")], [200, 503]);
    });
  }
});

trial("a task whose call is the first that a new gateway takes stays out of a later experiment", async (t) => {
  const tool = await serve(t, (request, response) => request.resume() && response.end());
  const fault = { kind: "outage", target: "tool POST /search", mode: "error" };
  const g = await site(t, {
    dependencies: { tool: { protocol: "http", upstream: tool.url } },
    task: { success: { call: "tool POST /done" } },
    experiments: [experiment({ fault, radius: everyone })],
  });
  const call = async (id, route) =>
    (await send(`http://${g.at.tool}${route}`, { method: "POST", headers: { "x-squall-task": id } })).status;
  const giveUpAt = Date.now() + 60_000;
  const meanwhile = async () => {
    while (!(await call("older", "/events").catch(() => false))) assert.ok(Date.now() < giveUpAt);
  };
  await g.start({ meanwhile });
  await g.arm();
  assert.deepEqual([await call("older", "/search"), await call("newer", "/search")], [200, 503]);
});

// The resolver reads the file that HOSTALIASES names before it asks any server, so a pipe that is
// never written to stalls it.
trial("a halt does not wait for the DNS of a reload", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "squall-dns-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const pipe = path.join(folder, "aliases");
  execFileSync("mkfifo", [pipe]);
  const g = await service(t, { radius: everyone, options: { env: { HOSTALIASES: pipe } } });
  await g.arm();
  const listen = `127.0.0.1:${await freePort()}`;
  const stalled = { protocol: "http", upstream: "http://stalled-name/", listen };
  const plan = { version: 1, ...g.plan, dependencies: { ...g.plan.dependencies, stalled } };
  g.folder.write("squall.yaml", JSON.stringify(plan));
  g.served.child.kill("SIGHUP");
  const writer = await until("the resolver has opened the pipe", () =>
    fs.promises.open(pipe, fs.constants.O_WRONLY | fs.constants.O_NONBLOCK).catch(() => null),
  );
  try {
    assert.equal((await g.ask("before")).status, 502);
    assert.match((await g.halt()).stopped_by, /halted/);
    assert.equal((await g.ask("after")).status, 200);
  } finally {
    g.served.child.kill("SIGKILL");
    await g.served.ended;
    await writer.close();
  }
});
