// Harm that an experiment must not do on the gateway, and harm that must stop it.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { describe } from "node:test";

import Redis from "ioredis";

import { experiment, gate, gateway, send, service, trial } from "../support/gateway.js";
import { accepts } from "../support/ports.js";
import { redis } from "../support/redis.js";
import { together } from "../support/scenario.js";
import { treated } from "../support/squall.js";
import { auth, reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const everyone = { percent: 100 };
const outage = (mode, target = "tool") => ({ kind: "outage", target, mode });
const arm = (g, name, body, query = "") =>
  g.api("POST", `/v1/experiments/${name}/arm${query}`, JSON.stringify(body));

/** A gateway that sends its canaries to `agent`, which gets (id, response). */
async function canaried(t, dependencies, agent, row) {
  const own = await serve(t, (request, response) =>
    agent(request.resume().headers["x-squall-task"], response),
  );
  const task = { http: { url: own.url }, payload: "{}", deadline: "60s", settle: "20ms" };
  const experiments = [experiment(row)];
  return gateway(t, { dependencies, task: { ...task, effects: [] }, experiments });
}

describe("abort.bad_tasks", together, () => {
  trial("counts a caller who gives up after a fault, but not before one", async (t) => {
    const agent = ({ id, call }) => (id === "unharmed" ? gate() : call());
    const g = await service(t, { agent, fault: outage("hang"), radius: everyone });
    async function giveUp(id, waited) {
      const options = { method: "POST", headers: { "x-squall-task": id }, agent: false };
      const request = http.request(`http://${g.entry}/tasks`, options).on("error", () => {});
      request.end("{}");
      await waited();
      request.destroy();
    }
    await g.arm();
    await giveUp("unharmed", () => until("the task has begun", () => g.seen.has("unharmed")));
    await until("it is judged", async () => (await g.armed())[0].open === 0);
    const [{ state, treated: count, bad }] = await g.armed();
    assert.deepEqual([state, count, bad], ["armed", 1, 0]);

    await giveUp("hung", () => g.reaches("faults_fired", 1));
    assert.match((await g.result()).stopped_by, /abort\.bad_tasks.*gave up/);
    assert.equal((await g.ask("next")).status, 200);
  });

  const endings = {
    lost: [(response) => response.destroy(), /abort\.bad_tasks/, 1],
    degraded: [(response) => reply(response, 502, { said: "gave up" }), /max_tasks/, 3],
  };
  for (const [verdict, [fail, stop, count]] of Object.entries(endings)) {
    trial(`${count === 1 ? "counts" : "spares"} a canary that is ${verdict}`, async (t) => {
      const tool = await serve(t, (_, response) => response.end());
      const agent = async (id, response) => {
        const { status } = await send(`http://${g.at.tool}`, { headers: { "x-squall-task": id } });
        return status === 200 ? reply(response, 200, {}) : fail(response);
      };
      const g = await canaried(t, { tool: { protocol: "http", upstream: tool.url } }, agent, {
        radius: { every: "50ms", max_tasks: 3, max_concurrent: 1 },
      });
      await g.arm();
      const result = await g.result();
      assert.match(result.stopped_by, stop);
      assert.deepEqual([result.verdict, treated(result).length], [verdict, count]);
    });
  }
});

describe("a bystander's request", together, () => {
  trial("can still call its tool after SIGTERM, though no new one enters", async (t) => {
    const draining = gate();
    const agent = ({ call }) => draining.then(call).then((got) => (got === 200 ? 200 : 502));
    const g = await service(t, { agent, options: { drain: "60s" } });
    const asked = g.ask("open");
    await until("the task has begun", () => g.seen.has("open"));
    g.served.child.kill("SIGTERM");
    await until("the entry is closed", async () => !(await accepts(+g.entry.split(":")[1])));
    draining.open();
    assert.equal((await asked).status, 200);
    await g.served.ended;
  });

  trial("is not held for as long as its body trickles", async (t) => {
    let arrived = false;
    const tool = (request, response) => {
      arrived = true;
      request.pipe(response);
    };
    const g = await service(t, { tool, task: { key: { json: "/id" } }, radius: everyone });
    const url = `http://${g.at.tool}/upload`;
    const options = { method: "POST", headers: { "transfer-encoding": "chunked" }, agent: false };
    await g.arm();
    const request = http.request(url, options);
    const answered = once(request, "response");
    let sent = "";
    await until("the upstream has the head", () => {
      request.write("x");
      sent += "x";
      return arrived;
    });
    request.end();
    assert.equal(`${await buffer((await answered)[0])}`, sent);
    assert.equal((await send(url, { ...options, body: '{"id": "keyed"}' })).status, 503);
  });

  trial("is forwarded whole after an early answer, on connections that are kept", async (t) => {
    const bodies = [];
    const tool = (request, response) => {
      bodies.push(buffer(request).then(String, () => "cut short"));
      reply(response, 200, {});
    };
    const g = await service(t, { tool });
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
    t.after(() => agent.destroy());
    const sockets = new Set();
    for (const headers of [{ "content-length": 10 }, { "transfer-encoding": "chunked" }, {}]) {
      const request = http.request(`http://${g.at.tool}`, { method: "POST", headers, agent });
      request.write("first");
      const [response] = await once(request, "response");
      sockets.add(request.socket);
      await once(request.end("-rest"), "finish");
      assert.deepEqual([response.statusCode, `${await buffer(response)}`], [200, "{}"]);
      assert.equal(await bodies.at(-1), "first-rest");
    }
    assert.deepEqual([sockets.size, g.upstream.sockets.length], [1, 1]);
  });
});

describe("a halt releases", together, () => {
  for (const waits of [false, true]) {
    trial(waits ? "only the last of a write's attempts" : "no abandoned write", async (t) => {
      let writes = 0;
      const tool = (request, response) => reply(response, 200, { id: ++writes });
      const attempts = [];
      async function agent({ call }) {
        for (let i = 1; i <= 3; i++) {
          attempts.push(call("POST"));
          await g.reaches("faults_fired", i);
        }
        return waits ? attempts[2] : 502;
      }
      const g = await service(t, { agent, tool, fault: outage("hang"), radius: everyone });
      await g.arm();
      const asked = g.ask("impatient");
      await (waits ? g.reaches("faults_fired", 3) : asked);
      await g.halt();
      assert.deepEqual(await Promise.all(attempts), ["reset", "reset", waits ? 200 : "reset"]);
      assert.deepEqual([(await asked).status, writes], waits ? [200, 1] : [502, 0]);
    });
  }
});

describe("a fault spares", together, () => {
  for (const allow of [undefined, ["shared-credentials"]]) {
    trial(`a token refresh, ${allow ? "unless" : "when not"} allowed`, async (t) => {
      const tokens = await auth(t);
      const radius = { ...everyone, allow };
      const g = await gateway(t, {
        dependencies: {
          tool: { protocol: "http", upstream: tokens.url },
          auth: { protocol: "oauth", upstream: tokens.url },
        },
        task: { payload: "{}", success: { call: "tool POST /done" } },
        experiments: [
          experiment({ radius }),
          experiment({ name: "auth", fault: outage("hang", "auth"), radius }),
        ],
      });
      const { status, json } = await arm(g, "auth", { dry_run: true });
      assert.equal(status, allow ? 200 : 422);
      if (!allow) assert.match(json.error, /shared-credentials/);

      await g.arm();
      const form = "application/x-www-form-urlencoded";
      const headers = { "x-squall-task": "in", "content-type": form };
      const post = async (route, body) =>
        (await send(`http://${g.at.tool}${route}`, { method: "POST", headers, body })).status;
      assert.equal(await post("/events", "title=review"), 503);
      const refresh = "grant_type=refresh_token&refresh_token=shared";
      assert.equal(await post("/token", refresh), allow ? 503 : 200);
    });
  }

  trial("a Redis command that carries another task's message too", async (t) => {
    const jobs = await redis(t);
    const failed = [];
    async function agent(id, response) {
      for (const messages of [[id, "a user's"], [id]])
        await client.rpush("results", ...messages).catch(() => failed.push(messages));
      reply(response, 200, {});
    }
    const g = await canaried(t, { jobs: { protocol: "redis", upstream: jobs.url } }, agent, {
      fault: outage("error", "jobs RPUSH results"),
    });
    const client = new Redis(`redis://${g.at.jobs}`, { retryStrategy: null }).on("error", () => {});
    t.after(() => client.disconnect());
    await g.arm();
    const [{ id }] = treated(await g.result());
    assert.deepEqual(failed, [[id]]);
    assert.deepEqual(await jobs.client.lrange("results", -2, -1), [id, "a user's"]);
  });

  trial("another experiment's canaries", async (t) => {
    const live = experiment({ name: "live", radius: everyone });
    const canaries = experiment({ fault: { ...outage("error"), status: 507 } });
    const g = await service(t, { plan: { experiments: [live, canaries] } });
    assert.equal((await arm(g, "live")).status, 201);
    await g.arm();
    assert.equal((await g.result()).verdict, "degraded");
    assert.equal((await g.armed())[0].treated, 0);
    await g.ask("user");
    assert.deepEqual([...g.seen.values()].flat(), [200, 200, 507, 507, 503, 503]);
  });
});

describe("arming", together, () => {
  trial("is refused for a misspelt dry run, though a misspelt halt halts", async (t) => {
    const g = await service(t, { radius: everyone });
    for (const [body, query, says] of [
      [{ "dry-run": true }, "", /dry-run/],
      [{ dryRun: true }, "", /dryRun/],
      [undefined, "?dry_run=true", /query/],
    ]) {
      const { status, json } = await arm(g, "it", body, query);
      assert.equal(status, 400);
      assert.match(json.error, says);
    }
    assert.equal((await arm(g, "it", { dry_run: true })).status, 200);
    assert.deepEqual(await g.armed(), []);
    await g.arm();
    assert.deepEqual((await g.api("POST", "/v1/halt?now", '{"who": "x"}')).json.halted, ["it"]);
  });

  for (const code of [0, 1]) {
    trial(`takes in no task before abort.command exits, here with ${code}`, async (t) => {
      const command = `touch asked; until test -e answer; do sleep 0.05; done; exit ${code}`;
      const g = await service(t, { radius: { ...everyone, abort: { command } } });
      const armed = arm(g, "it");
      await until("the command runs", () => g.folder.has("asked"));
      assert.equal((await g.ask("before")).status, 200);
      g.folder.write("answer", "");
      g.run = (await armed).json.run;
      await g.ask("after");
      assert.deepEqual(g.faulted(), code ? [] : ["after"]);
      assert.match((await g.halt()).stopped_by, code ? /abort\.command/ : /halted/);
    });
  }

  trial("is refused for a success in a worker's output, or a write of any verb", async (t) => {
    const [tool, jobs] = [await serve(t, (_, response) => response.end()), await redis(t)];
    const call = { call: "jobs RPUSH results" };
    const slow = (target) => ({
      fault: { kind: "latency", target, delay: "1s" },
      radius: everyone,
    });
    // name: [what the refusal says (null: allowed), task, keys of the experiment]
    const rows = {
      output: [/output/, { success: { output: "booked" } }],
      call: [null, { success: call }],
      "any-verb": [/live-writes/, { success: call, effects: ["model"] }, slow("model POST")],
      "glob-verb": [/live-writes/, { success: call, effects: ["tool * /book"] }, slow("tool GET")],
      "other-verb": [null, { success: call, effects: ["tool POST /book"] }, slow("tool GET")],
      "no-effect": [null, { success: call, effects: [] }, slow("model POST")],
    };
    const g = await gateway(t, {
      dependencies: {
        tool: { protocol: "http", upstream: tool.url },
        model: { protocol: "openai", upstream: tool.url },
        jobs: { protocol: "redis", upstream: jobs.url },
      },
      task: { queue: { dependency: "jobs", name: "tasks", type: "list" }, payload: "{{task}}" },
      experiments: Object.entries(rows).map(([name, [, task, row]]) =>
        experiment({ name, task, ...row }),
      ),
    });
    for (const [name, [says]] of Object.entries(rows)) {
      const { status, json } = await arm(g, name, { dry_run: true });
      assert.equal(status, says ? 422 : 200, `${name}: ${json.error}`);
      if (says) assert.match(json.error, says, name);
    }
  });
});
