// The blast radius: who is faulted, who never is, and what stops an experiment.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { describe } from "node:test";

import { ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BasicTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import Redis from "ioredis";

import {
  address,
  experiment,
  gate,
  gateway,
  key,
  keys,
  send,
  service,
  trial,
  verdicts,
} from "../support/gateway.js";
import { accepts, freePort } from "../support/ports.js";
import { redis } from "../support/redis.js";
import { together } from "../support/scenario.js";
import { project, root, treated } from "../support/squall.js";
import { auth, reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const ids = (tasks) => tasks.map(({ id }) => id).sort();
const controls = (result) => result.tasks.filter(({ group }) => group === "control");
const statuses = (replies) => replies.map(({ status }) => status);
const everyone = { percent: 100 };
const hang = { kind: "outage", target: "tool", mode: "hang" };

/** A Redis client that goes through the gateway. */
function connect(t, at) {
  const client = new Redis(`redis://${at}`, { retryStrategy: null }).on("error", () => {});
  t.after(() => client.disconnect());
  return client;
}

const blocked = (jobs, count) =>
  until("the workers are receiving", async () =>
    (await jobs.client.info("clients")).includes(`blocked_clients:${count}\r`),
  );

/** The example's servers, and two of its workers, with the gateway between them. */
async function scheduler(t, agent, row) {
  const folder = project(t);
  const node = (file, env) =>
    folder.start([path.join(root, "examples/scheduler", file)], { program: process.execPath, env });
  const ports = { model: await freePort(), auth: await freePort(), calendar: await freePort() };
  const url = (name) => `http://127.0.0.1:${ports[name]}`;
  node("servers/scripted-model.js", { PORT: ports.model });
  node("servers/auth.js", { PORT: ports.auth, SCHEDULER_SECRET: "one", CALENDAR_SECRET: "two" });
  node("servers/calendar.js", {
    PORT: ports.calendar,
    AUTH_URL: url("auth"),
    CLIENT_SECRET: "two",
  });
  const jobs = await redis(t);
  const g = await gateway(t, {
    dependencies: {
      model: { protocol: "openai", upstream: `${url("model")}/v1` },
      calendar: { protocol: "http", upstream: url("calendar") },
      auth: { protocol: "oauth", upstream: url("auth") },
      jobs: { protocol: "redis", upstream: jobs.url },
    },
    task: {
      queue: { dependency: "jobs", name: "tasks", type: "list" },
      payload: "{}",
      key: { header: "x-request-id", json: "/id" },
      deadline: "60s",
      settle: "100ms",
      max_attempts: 4,
      effects: ["calendar POST /events", "calendar POST /invitations"],
      success: { call: "jobs RPUSH results" },
      failure: { call: "jobs RPUSH escalations" },
    },
    experiments: [experiment(row)],
  });
  for (const port of Object.values(ports)) await until("a server listens", () => accepts(port));
  // The calendar's first check of a token is its slowest.
  await send(`${url("calendar")}/slots`, { headers: { authorization: "Bearer warm-up" } });
  const env = {
    OPENAI_BASE_URL: `http://${g.at.model}/v1`,
    CALENDAR_URL: `http://${g.at.calendar}`,
    AUTH_URL: `http://${g.at.auth}`,
    REDIS_URL: `redis://${g.at.jobs}`,
    CLIENT_SECRET: "one",
    TASK_TIMEOUT_MS: 90_000,
  };
  for (let i = 0; i < 2; i++) node(`${agent}.js`, env);
  await blocked(jobs, 2);
  const producer = connect(t, g.at.jobs);
  const list = async (name) => (await jobs.client.lrange(name, 0, -1)).map((x) => JSON.parse(x));
  /** Sends tasks and waits for the end of each. */
  g.book = async (names) => {
    const task = { version: 1, title: "Review", minutes: 30, attendees: ["team@example.com"] };
    await producer.rpush("tasks", ...names.map((id) => JSON.stringify({ ...task, id })));
    return until("every task has ended", async () => {
      const [results, escalations] = [await list("results"), await list("escalations")];
      const ended = ids([...results, ...escalations.map((each) => each.task)]);
      return names.every((id) => ended.includes(id)) && { results, escalations };
    });
  };
  return g;
}

describe("the scheduler example behind the gateway", () => {
  const fault = { kind: "outage", target: "calendar", mode: "error", status: 507 };

  trial("exactly max_tasks tasks are faulted, and never one more", async (t) => {
    const g = await scheduler(t, "hardened", { fault, radius: { percent: 50, max_tasks: 5 } });
    await g.arm("--seed", "7");
    // In small batches: the agent gives a call one second, which a busy machine soon spends.
    for (const batch of keys(8)) {
      const stranger = send(`http://${g.at.calendar}/slots`);
      await g.book(keys(3, `${batch}-`));
      assert.equal((await stranger).status, 401);
    }
    const result = await g.result();
    const { results, escalations } = await g.book(keys(3, "later-"));

    assert.equal(escalations.length, 5, JSON.stringify(escalations));
    for (const { reason } of escalations) assert.match(reason, /status 507/);
    assert.deepEqual(ids(treated(result)), ids(escalations.map(({ task }) => task)));
    assert.equal(new Set(ids(results)).size, 22);
    assert.equal(results.length, 22);
    assert.match(result.stopped_by, /max_tasks/);
    assert.deepEqual([result.verdict, result.status], ["degraded", "passed"], result.reason);
    assert.ok(controls(result).length > 0);
    for (const { faults_fired } of controls(result)) assert.equal(faults_fired, 0);
  });

  trial("an agent that retries for ever trips the abort, and its tasks then finish", async (t) => {
    const g = await scheduler(t, "naive", { fault, radius: { ...everyone, max_concurrent: 1 } });
    await g.arm();
    const { results } = await g.book(keys(6, "task-"));
    const result = await g.result();
    assert.equal(results.length, 6);
    assert.match(result.stopped_by, /abort\.bad_tasks/);
    assert.equal(treated(result).length, 1);
    assert.equal(result.status, "open", result.reason);
  });
});

describe("who is in", together, () => {
  trial("the cap holds when all tasks arrive at once", async (t) => {
    const g = await service(t, { radius: { ...everyone, max_tasks: 7 } });
    await g.arm();
    await Promise.all(keys(80).map((id) => g.ask(id)));
    const result = await g.result();
    assert.equal(g.faulted().length, 7);
    assert.deepEqual(ids(treated(result)), g.faulted());
    assert.equal(result.faults_fired, 14);
  });

  trial("every other exchange is unchanged but for hop-by-hop headers and Host", async (t) => {
    const endToEnd = (raw) =>
      raw
        .flatMap((name, i) => (i % 2 ? [] : `${name}: ${raw[i + 1]}`))
        .filter((line) => !/^(host|connection|keep-alive|transfer-encoding):/i.test(line));
    const tool = async (request, response) => {
      const { method, url, rawHeaders } = request;
      const body = (await buffer(request)).toString("base64");
      response.sendDate = false;
      response.writeHead(207, "Mixed Bag", { "Set-Cookie": ["a=1", "b=2"], "X-Odd-CASE": "a  b" });
      response.end(JSON.stringify({ method, url, headers: endToEnd(rawHeaders), body }));
    };
    const key = { header: "x-request-id", json: "/id" };
    const g = await service(t, {
      ...{ tool, task: { key, http: undefined, success: { call: "tool POST /done" } } },
      radius: { percent: 30, max_tasks: 4 },
    });
    await g.arm("--seed", "1");
    const noise = randomBytes(60_000);
    const shapes = [
      (id) => ({ method: "GET", headers: { "X-Request-ID": id, "X-Twice": ["1", "2"] } }),
      (id) => ({ method: "PUT", headers: { "x-request-id": id }, body: noise }),
      (id) => ({ method: "POST", body: `{"id" : "${id}", "x": "${noise.toString("hex")}"}` }),
      (id) => ({
        method: "POST",
        headers: { "Transfer-Encoding": "chunked" },
        body: `{"id":"${id}"}`,
      }),
      () => ({ method: "PATCH", headers: { Authorization: "Bearer abc" }, body: noise }),
    ];
    async function exchange(origin, id, { body, ...options }) {
      const request = http.request(`${origin}/a%2Fb//c?id=${id}&q=%20+`, {
        agent: false,
        ...options,
      });
      const [got] = await once(request.end(body), "response");
      return [got.statusCode, got.statusMessage, endToEnd(got.rawHeaders), `${await buffer(got)}`];
    }
    const changed = [];
    await Promise.all(
      keys(60).map(async (id, i) => {
        const request = shapes[i % shapes.length](id);
        const got = await exchange(`http://${g.at.tool}`, id, request);
        if (got[0] === 503) changed.push(id);
        else assert.deepEqual(got, await exchange(g.upstream.url, id, request));
      }),
    );
    assert.equal(changed.length, 4);
    assert.equal((await g.armed())[0].controls, 4);
  });

  trial("a whole task is in or out, and a seed chooses the same keys again", async (t) => {
    async function chosen(seed, names) {
      const g = await service(t, { radius: { percent: 25 } });
      await g.arm("--seed", seed);
      await Promise.all(names.map((id) => g.ask(id)));
      const result = await g.halt();
      for (const [id, [first, second]] of g.seen) assert.equal(first, second, id);
      assert.deepEqual(ids(treated(result)), g.faulted());
      for (const group of [treated(result), controls(result)])
        assert.ok(group.length >= 5 && group.length <= 25, `${group.length} of 60`);
      assert.equal(result.comparison.control.tasks, controls(result).length);
      assert.equal(result.comparison.treatment.tasks, g.faulted().length);
      return g.faulted();
    }
    const first = await chosen("11", keys(60));
    assert.deepEqual(await chosen("11", keys(60).reverse()), first);
    assert.notDeepEqual(await chosen("12", keys(60)), first);
  });

  for (const most of [undefined, 3]) {
    trial(`max_concurrent: ${most ?? "1 by default"}; a task left out stays out`, async (t) => {
      const [treatedMayEnd, othersMayEnd] = [gate(), gate()];
      const agent = async ({ call }) => {
        await ((await call()) === 200 ? othersMayEnd : treatedMayEnd);
        return (await call()) === 200 ? 200 : 502;
      };
      const g = await service(t, { agent, radius: { ...everyone, max_concurrent: most } });
      await g.arm();
      const asked = keys(10).map((id) => g.ask(id));
      await until("all have called", () => [...g.seen.values()].flat().length === 10);
      assert.equal(g.faulted().length, most ?? 1);
      treatedMayEnd.open();
      await until("the places are free", async () => (await g.armed())[0].open === 0);
      othersMayEnd.open();
      await Promise.all(asked);
      assert.equal(g.faulted().length, most ?? 1);
      assert.equal((await g.ask("next")).status, 502);
    });
  }

  trial("match: only tasks with all of its headers", async (t) => {
    const header = { "x-tenant": "internal", "x-zone": "a" };
    const g = await service(t, { radius: { ...everyone, match: { header } } });
    await g.arm();
    await g.ask("both", { "X-Tenant": "internal", "x-zone": "a" });
    await g.ask("one", { "x-tenant": "internal" });
    await g.ask("other", { ...header, "x-tenant": "internal-2" });
    await g.ask("none");
    assert.deepEqual(g.faulted(), ["both"]);
  });

  trial("a call without a key is never faulted; a trace id is a key", async (t) => {
    const g = await service(t, { radius: everyone });
    await g.arm();
    assert.equal((await g.ask()).status, 200);
    const parent = (id) => ({ traceparent: `00-${id}-${"1".repeat(16)}-01` });
    const unkeyed = [{}, { "x-squall-task": "" }, { traceparent: "x" }, parent("0".repeat(32))];
    assert.deepEqual(
      statuses(await Promise.all(unkeyed.map((each) => g.call(each)))),
      [200, 200, 200, 200],
    );
    assert.equal((await g.call(parent("a".repeat(32)))).status, 503);
  });

  trial("a credential is refused only to a treated task, and unkeyed refreshes pass", async (t) => {
    const [tool, tokens] = [await serve(t, (_, response) => response.end()), await auth(t)];
    const fault = { kind: "credential", target: "tool", mode: "revoke" };
    const g = await gateway(t, {
      dependencies: {
        tool: { protocol: "http", upstream: tool.url },
        auth: { protocol: "oauth", upstream: tokens.url },
      },
      task: { payload: "{}", success: { call: "tool POST /done" } },
      experiments: [
        experiment({ fault, radius: { ...everyone, max_tasks: 1, allow: ["shared-credentials"] } }),
      ],
    });
    await g.arm();
    const headers = (id) => ({ authorization: "Bearer shared-by-all", "x-squall-task": id });
    const use = (id) => send(`http://${g.at.tool}/slots`, { headers: headers(id) });
    assert.deepEqual(statuses([await use("in"), await use("out"), await use("")]), [401, 200, 200]);
    const body = "grant_type=refresh_token&refresh_token=shared";
    assert.equal((await send(`http://${g.at.auth}/token`, { method: "POST", body })).status, 200);
  });

  trial("a Redis fault fails one task's command, on a connection that all share", async (t) => {
    const failed = [];
    const g = await worker(t, {
      type: "list",
      task: signals,
      fault: { kind: "outage", target: "jobs RPUSH results", mode: "error" },
      radius: { ...everyone, max_tasks: 2 },
      work: ({ id, text, client }) =>
        client.rpush("results", text).catch(() => {
          failed.push(id);
          return client.rpush("failed", text);
        }),
    });
    await g.arm();
    await g.jobs.rpush("tasks", ...keys(8).map((id) => JSON.stringify({ id })));
    assert.deepEqual(ids(treated(await g.result())), failed);
    await until("the other six are done", async () => (await g.jobs.llen("results")) === 6);
    assert.equal(failed.length, 2);
  });

  trial("a task that began before arming is left alone", async (t) => {
    const armed = gate();
    const g = await service(t, { agent: ({ call }) => armed.then(call), radius: everyone });
    const asked = g.ask("early");
    await until("the task has begun", () => g.seen.has("early"));
    await g.arm();
    armed.open();
    assert.equal((await asked).status, 200);
  });
});

/** A worker on a Redis list or stream, through the gateway. `work` gets ({id, call, client}). */
async function worker(t, { type, work, queue, task, ...row }) {
  const jobs = await redis(t);
  const tool = await serve(t, (_, response) => reply(response, 200, {}));
  const g = await gateway(t, {
    dependencies: {
      jobs: { protocol: "redis", upstream: jobs.url },
      tool: { protocol: "http", upstream: tool.url },
    },
    task: {
      queue: { dependency: "jobs", name: "tasks", type, ...queue },
      payload: '{"version": 1, "id": "{{task}}"}',
      key: { header: "x-request-id", json: "/id" },
      ...{ deadline: "60s", settle: "20ms", effects: [], ...task },
    },
    experiments: [experiment(row)],
  });
  const client = connect(t, g.at.jobs);
  if (type === "stream") await client.xgroup("CREATE", "tasks", "all", "$", "MKSTREAM");
  const seen = {};
  async function handle(text) {
    const id = /"id": ?"([^"]+)"/.exec(text)?.[1];
    const call = async () => {
      const { status } = await send(`http://${g.at.tool}/slots`, {
        headers: { "x-request-id": id },
      });
      (seen[id] ??= []).push(status);
      return status;
    };
    await work({ id, text, call, client });
  }
  async function receive() {
    if (type === "list") return handle((await client.blpop("tasks", 0))[1]);
    const from = ["GROUP", "all", "one", "COUNT", 1, "BLOCK", 0, "STREAMS", "tasks", ">"];
    const [[, [[entry, [, text]]]]] = await client.xreadgroup(...from);
    await handle(text);
    await client.xack("tasks", "all", entry);
  }
  (async () => {
    for (;;) await receive();
  })().catch(() => {}); // It ends when the gateway does.
  await blocked(jobs, 1);
  return Object.assign(g, { jobs: jobs.client, seen });
}

const signals = { success: { call: "jobs RPUSH results" }, failure: { call: "jobs RPUSH failed" } };
const reports = async ({ id, call, client }) =>
  client.rpush((await call()) === 200 ? "results" : "failed", JSON.stringify({ id }));
const once503 = { kind: "outage", target: "tool", mode: "error", count: 1 };
const retries = async ({ call }) => ((await call()) === 200 ? 200 : call());

describe("canaries", together, () => {
  trial("are sent once, and the record agrees with the result", async (t) => {
    const g = await service(t);
    const armed = await g.squall("arm", "it", "--wait", "--json", "-");
    assert.equal(armed.code, 0, armed.output);
    const json = JSON.parse(armed.stdout);
    const [result] = json.experiments;
    assert.deepEqual(
      [...g.seen.values()],
      [
        [200, 200],
        [503, 503],
      ],
    );
    assert.deepEqual(ids(treated(result)), g.faulted());
    assert.deepEqual([result.verdict, result.status], ["degraded", "passed"]);

    await g.served.stop();
    const judged = await g.folder.squall(["judge", json.history, "--json", "-"]);
    assert.deepEqual(JSON.parse(judged.stdout).experiments, json.experiments);
    const query = [".squall/ledger.db", ".dump"];
    assert.ok((await g.folder.squall(query, { program: "sqlite3" })).stdout.includes(json.run));
    await g.start();
    const status = JSON.parse((await g.squall("status", "--json", "-")).stdout);
    assert.equal(status.experiments[0].status, "passed");
  });

  trial("are sent on a schedule, up to max_tasks", async (t) => {
    const g = await service(t, { radius: { every: "100ms", max_tasks: 3 } });
    await g.arm();
    assert.match((await g.result()).stopped_by, /max_tasks/);
    assert.equal(g.faulted().length, 3);
  });

  trial("are the only tasks treated without percent, whatever a header says", async (t) => {
    const g = await service(t, { fault: hang });
    await g.arm();
    await g.reaches("faults_fired", 1);
    const canary = [...g.seen.keys()].at(-1);
    const forged = ["live", `${canary}0`, canary.replace(/.$/, "9"), "sq-00000000-00001"];
    for (const id of forged) assert.equal((await g.ask(id)).status, 200, id);
    const traceparent = `00-5c0a11${"a".repeat(26)}-${"1".repeat(16)}-01`;
    assert.equal((await g.call({ traceparent })).status, 200);
    assert.deepEqual(ids(treated(await g.halt())), [canary]);
  });

  trial("are not treated when the control fails", async (t) => {
    const g = await service(t, { agent: async () => 500 });
    const armed = await g.squall("arm", "it", "--wait");
    assert.equal(armed.code, 3, armed.output);
    assert.equal(g.seen.size, 1);
  });

  for (const [every, count] of [
    [undefined, 1],
    ["100ms", 3],
  ]) {
    trial(
      `go through a list, ${every ? "on a schedule" : "once"}, beside live tasks`,
      async (t) => {
        const radius = { every, max_tasks: 3 };
        const g = await worker(t, { type: "list", work: reports, task: signals, radius });
        await g.arm();
        await g.jobs.rpush("tasks", '{"id": "live"}');
        const result = await g.result();
        assert.deepEqual(Object.values(verdicts(result)), Array(count).fill("degraded"));
        assert.deepEqual(await until("the live task is done", () => g.seen.live), [200]);
        assert.equal(await g.jobs.llen("failed"), count);
      },
    );
  }

  trial("leave nothing in a stream, and take nothing else from it", async (t) => {
    const g = await worker(t, { type: "stream", work: retries, fault: once503 });
    const live = await g.jobs.xadd("tasks", "*", "data", '{"id": "live"}');
    await g.arm();
    assert.equal((await g.result()).verdict, "recovered");
    await until("the canaries are removed", async () => (await g.jobs.xlen("tasks")) <= 1);
    assert.equal((await g.jobs.xrange("tasks", "-", "+"))[0][0], live);
  });

  trial("leave no poison in a dead-letter list", async (t) => {
    const g = await worker(t, {
      type: "list",
      queue: { isolated: true, dead_letter: "dead" },
      task: { success: signals.success },
      fault: { kind: "corrupt", target: "task", mutations: ["wrong-schema-version"] },
      work: (task) =>
        JSON.parse(task.text).version === 1 ? reports(task) : task.client.rpush("dead", task.text),
    });
    await g.jobs.rpush("dead", "a user's");
    await g.arm();
    assert.equal((await g.result()).verdict, "recovered");
    await until("the poison is removed", async () => (await g.jobs.llen("dead")) <= 1);
    assert.deepEqual(await g.jobs.lrange("dead", 0, -1), ["a user's"]);
  });

  trial("that nobody takes are withdrawn on halt", async (t) => {
    const g = await worker(t, {
      type: "list",
      work: () => gate(),
      task: { ...signals, deadline: "6s" },
    });
    await g.jobs.rpush("tasks", "taken", "waiting");
    await g.arm();
    await until("a canary is queued", async () => (await g.jobs.llen("tasks")) === 2);
    assert.equal((await g.halt()).status, "inconclusive");
    await until("the canary is removed", async () => (await g.jobs.llen("tasks")) <= 1);
    assert.deepEqual(await g.jobs.lrange("tasks", 0, -1), ["waiting"]);
  });
});

describe("the gateway refuses", () => {
  const outage = (mode, target = "tool") => ({ kind: "outage", target, mode });
  const latency = (target) => ({ kind: "latency", target, delay: "1s" });
  const corrupt = (target) => ({ kind: "corrupt", target });
  const credential = { kind: "credential", target: "tool" };
  const writes = { ...everyone, allow: ["live-writes"] };
  const secrets = { ...everyone, allow: ["shared-credentials"] };
  const all = { allow: ["live-writes", "shared-credentials"] };
  const queue = (isolated) => ({
    queue: { dependency: "jobs", name: "tasks", type: "list", isolated },
    ...signals,
  });
  // name: [fault, radius, what the refusal says (null: allowed), task]
  const rows = {
    refuse: [outage("refuse"), all, /every task/],
    kill: [outage("kill"), all, /every task/],
    "redis-reset": [outage("reset", "jobs"), all, /share/],
    "redis-hang": [outage("hang", "jobs"), all, /share/],
    "redis-latency": [latency("jobs"), all, /share/],
    "redis-error": [outage("error", "jobs"), {}, null],
    "corrupt-live": [corrupt("task"), { ...all, ...everyone }, /user's message/, queue(true)],
    "corrupt-shared": [corrupt("task"), all, /isolated: true/, queue(false)],
    "corrupt-isolated": [corrupt("task"), {}, null, queue(true)],
    "latency-read": [latency("tool GET"), everyone, null],
    "credential-canary": [credential, {}, /shared-credentials/],
    "credential-wrong-allow": [credential, writes, /shared-credentials/],
    "credential-allowed": [credential, secrets, null],
    "no-end": [outage("error"), everyone, /see each live task end/, {}],
    "no-way-in": [outage("error"), {}, /task\.http/, {}],
  };
  const onWrites = {
    "lost-reply": outage("lost-reply", "tool POST"),
    latency: latency("tool POST /events"),
    "latency-any": latency("tool"),
    corrupt: corrupt("tool POST"),
  };
  for (const [name, fault] of Object.entries(onWrites)) {
    rows[`${name}-live`] = [fault, secrets, /live-writes/];
    rows[`${name}-allowed`] = [fault, writes, null];
    rows[`${name}-canary`] = [fault, {}, null];
  }

  trial("each fault in the table, unless it is allowed", async (t) => {
    const experiments = Object.entries(rows).map(([name, [fault, radius, , task]]) =>
      experiment({ name, fault, radius, task: task ?? queue(false) }),
    );
    const [tool, jobs] = [await serve(t, (_, response) => response.end()), await redis(t)];
    const g = await gateway(t, {
      services: [{ name: "tool", command: "touch started", ready: `127.0.0.1:${tool.port}` }],
      agent: { command: "touch started" },
      dependencies: {
        tool: { protocol: "http", upstream: tool.url },
        jobs: { protocol: "redis", upstream: jobs.url },
      },
      task: { payload: '{"version": 1, "id": "{{task}}"}' },
      experiments: [...experiments, experiment({ blast_radius: undefined })],
    });
    for (const [name, [, , says]] of Object.entries(rows)) {
      const body = JSON.stringify({ dry_run: !says });
      const { status, json } = await g.api("POST", `/v1/experiments/${name}/arm`, body);
      assert.equal(status, says ? 422 : 200, `${name}: ${json.error}`);
      if (says) assert.match(json.error, says, name);
    }
    const unbounded = await g.squall("arm", "it");
    assert.equal(unbounded.code, 2);
    assert.match(unbounded.stderr, /blast_radius/);
    assert.deepEqual(await g.armed(), []);
    assert.ok(!g.folder.has("started"), "the gateway starts neither agent nor services");
  });
});

describe("what stops an experiment", together, () => {
  const holds = {
    hang,
    latency: { kind: "latency", target: "tool GET", delay: "5m" },
  };
  for (const [name, fault] of Object.entries(holds)) {
    trial(`halt frees calls held by ${name}, and is recorded`, async (t) => {
      const g = await service(t, { fault, radius: everyone });
      await g.arm();
      const asked = Promise.all(keys(6).map((id) => g.ask(id)));
      await g.reaches("faults_fired", 6);
      const result = await g.halt();
      assert.deepEqual(statuses(await asked), Array(6).fill(200));
      assert.match(result.stopped_by, /halted by \S/);
      assert.equal((await g.ask("later")).status, 200);
    });
  }

  trial("its duration, though `arm --wait` was killed", async (t) => {
    const g = await service(t, { fault: hang, radius: { ...everyone, duration: "4s" } });
    const controller = g.begin("arm", "it", "--wait");
    g.run = (await g.served.logged("armed")).run;
    controller.child.kill("SIGKILL");
    assert.equal((await g.ask("held")).status, 200);
    const result = await g.result();
    assert.match(result.stopped_by, /duration/);
    assert.equal(result.faults_fired, 1);
    assert.equal((await g.ask("later")).status, 200);
  });

  trial("Ctrl-C on `arm --wait`", async (t) => {
    const g = await service(t, { radius: everyone });
    const controller = g.begin("arm", "it", "--wait");
    await once(controller.child.stdout, "data");
    controller.child.kill("SIGINT");
    assert.equal((await controller.ended).code, 130);
    assert.equal((await g.ask("later")).status, 200);
  });

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    trial(`a restart after ${signal} is unarmed`, async (t) => {
      const g = await service(t, { radius: everyone });
      await g.arm();
      assert.equal((await g.ask("before")).status, 502);
      g.served.child.kill(signal);
      await g.served.ended;
      await g.start();
      assert.deepEqual(await g.armed(), []);
      for (const id of ["before", "after"]) assert.equal((await g.ask(id)).status, 200);
    });
  }

  const bad = {
    "past their retry budget": {
      task: { max_attempts: 2 },
      async agent({ call }) {
        for (let i = 0; i < 6; i++) if ((await call()) === 200) return 200;
        return 502;
      },
    },
    corrupted: {
      fault: once503,
      task: { effects: ["tool POST /slots"] },
      async agent({ call }) {
        for (let i = 0; i < 3; i++) await call("POST");
        return 200;
      },
    },
    hung: { fault: hang, task: { deadline: "2s" } },
  };
  for (const [name, row] of Object.entries(bad)) {
    trial(`abort.bad_tasks tasks that are ${name}`, async (t) => {
      const g = await service(t, { ...row, radius: { ...everyone, abort: { bad_tasks: 2 } } });
      await g.arm();
      await g.ask("first");
      await g.reaches("bad", 1);
      assert.equal((await g.armed())[0].state, "armed");
      await g.ask("second");
      const result = await g.result();
      assert.match(result.stopped_by, /abort\.bad_tasks/);
      assert.deepEqual([ids(treated(result)), result.status], [["first", "second"], "open"]);
      assert.equal((await g.ask("third")).status, 200);
    });
  }

  trial("abort.command, once it fails", async (t) => {
    const abort = { command: "test ! -e alarm && echo >> checks" };
    const g = await service(t, { fault: hang, radius: { ...everyone, abort } });
    await g.arm();
    const asked = g.ask("held");
    await until("it has passed twice", () => g.folder.has("checks") && g.folder.read("checks")[1]);
    assert.equal((await g.armed())[0].state, "armed");
    g.folder.write("alarm", "");
    assert.equal((await asked).status, 200);
    assert.match((await g.result()).stopped_by, /abort\.command/);
  });

  const worse = {
    failing: [(response) => reply(response, 500, {}), /untreated.*failed/],
    slow: [(response) => setTimeout(reply, 5000, response, 200, {}), /untreated.*waited/],
  };
  for (const [name, [answer, says]] of Object.entries(worse)) {
    trial(`untreated traffic that turns ${name}`, async (t) => {
      let sick = false;
      const tool = (_, response) => (sick ? answer(response) : reply(response, 200, {}));
      const g = await service(t, { tool, radius: everyone });
      for (let i = 0; i < 20; i++) await g.call();
      await g.arm();
      sick = true;
      await Promise.all(keys(20).map(() => g.call()));
      assert.match((await g.result()).stopped_by, says);
    });
  }

  trial("not untreated traffic that was failing already", async (t) => {
    const tool = (_, response) => reply(response, 500, {});
    const radius = { ...everyone, abort: { command: "echo >> checks" } };
    const g = await service(t, { tool, radius });
    await Promise.all(keys(20).map(() => g.call()));
    await g.arm();
    for (let i = 0; i < 20; i++) await g.call();
    g.folder.write("checks", "");
    await until("a second has passed", () => g.folder.read("checks")[1]);
    assert.match((await g.halt()).stopped_by, /halted/);
  });
});

describe("a live task ends", together, () => {
  const two = { ...everyone, max_tasks: 2 };
  const endings = { good: "recovered", poor: "degraded" };

  trial("at its reply through the entry proxy", async (t) => {
    const agent = (task) => (task.id === "good" ? retries(task) : task.call());
    const g = await service(t, { agent, fault: once503, radius: two });
    await g.arm();
    assert.deepEqual(statuses([await g.ask("good"), await g.ask("poor")]), [200, 503]);
    assert.deepEqual(verdicts(await g.result()), endings);
  });

  trial("at its ack on a stream", async (t) => {
    const g = await worker(t, { type: "stream", work: retries, fault: once503, radius: two });
    await g.arm();
    for (const id of ["a", "b", "c"]) await g.jobs.xadd("tasks", "*", "data", `{"id": "${id}"}`);
    const result = await g.result();
    assert.deepEqual(Object.values(verdicts(result)), ["recovered", "recovered"], result.reason);
    assert.equal(await g.jobs.xlen("tasks"), 3, "live messages are never removed");
  });

  trial("at a signal", async (t) => {
    const work = async (task) => {
      if (task.id === "good") await task.call();
      await reports(task);
    };
    const g = await worker(t, { type: "list", work, task: signals, fault: once503, radius: two });
    await g.arm();
    await g.jobs.rpush("tasks", '{"id": "good"}', '{"id": "poor"}');
    assert.deepEqual(verdicts(await g.result()), endings);
  });

  const traced = async (t, row) => {
    const otlp = await address();
    const task = { http: undefined, ...row.task };
    return Object.assign(await service(t, { ...row, task, plan: { gateway: { otlp } } }), { otlp });
  };
  const exporters = {
    protobuf: [ProtobufExporter, "none"],
    "gzipped protobuf": [ProtobufExporter, "gzip"],
    JSON: [JsonExporter, "none"],
  };
  for (const [name, [Exporter, compression]] of Object.entries(exporters)) {
    trial(`at its root span, in ${name}`, async (t) => {
      const g = await traced(t, { fault: once503, radius: two });
      const exporter = new Exporter({ url: `http://${g.otlp}/v1/traces`, compression });
      const provider = new BasicTracerProvider({
        spanProcessors: [new SimpleSpanProcessor(exporter)],
      });
      const tracer = provider.getTracer("agent");
      await g.arm();
      const wanted = {};
      for (const verdict of Object.values(endings)) {
        const span = tracer.startSpan("task");
        const { traceId, spanId } = span.spanContext();
        const call = async () =>
          (await g.call({ traceparent: `00-${traceId}-${spanId}-01` })).status;
        assert.equal(await call(), 503);
        // A child's failure neither ends the task nor is its claim.
        const child = tracer.startSpan("call", {}, trace.setSpan(ROOT_CONTEXT, span));
        child.setStatus({ code: SpanStatusCode.ERROR }).end();
        await provider.forceFlush();
        if (verdict === "recovered") assert.equal(await call(), 200);
        else span.setStatus({ code: SpanStatusCode.ERROR, message: "gave up" });
        span.end();
        await provider.forceFlush();
        wanted[key(traceId)] = verdict;
      }
      await provider.shutdown();
      assert.deepEqual(verdicts(await g.result()), wanted);
    });
  }

  trial("or falls silent, which is inconclusive and aborts", async (t) => {
    const g = await traced(t, { task: { deadline: "1s" }, radius: everyone });
    await g.arm();
    assert.equal((await g.call({ "x-squall-task": "quiet" })).status, 503);
    const result = await g.result();
    assert.deepEqual(
      [verdicts(result), result.status],
      [{ quiet: "inconclusive" }, "inconclusive"],
    );
    assert.match(result.stopped_by, /abort\.bad_tasks/);
  });
});
