// Running the gateway: its controls, its restarts, and traffic through bad input and a bad machine.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { json, text } from "node:stream/consumers";
import { describe } from "node:test";

import Redis from "ioredis";

import { certificate } from "../support/certificates.js";
import {
  address,
  experiment,
  gate,
  gateway,
  keys,
  send,
  service,
  site,
  trial,
} from "../support/gateway.js";
import { accepts } from "../support/ports.js";
import { peakMemory } from "../support/processes.js";
import { redis } from "../support/redis.js";
import { serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const everyone = { percent: 100 };
const says = (word) => (request, response) => request.resume().on("end", () => response.end(word));
const portOf = (at) => Number(at.split(":")[1]);
const planFor = (upstream, more) => ({
  dependencies: { tool: { protocol: "http", upstream, ...more } },
});
const limited = (limit) => ["sh", "-c", `ulimit ${limit} && exec "$@"`, "sh"];

/** A gateway with nothing but one upstream, at `url`. */
async function plain(t, handler = says("ok"), options = {}) {
  const upstream = await serve(t, handler);
  const g = await gateway(t, planFor(upstream.url), options);
  return Object.assign(g, { upstream, url: `http://${g.at.tool}` });
}

/** Writes `bytes` on a new connection. `closed` resolves to all that came back. */
function raw(t, at, bytes = "") {
  const socket = net.connect(portOf(at), "127.0.0.1").on("error", () => {});
  t.after(() => socket.destroy());
  let got = "";
  socket.on("data", (chunk) => (got += chunk)).write(bytes);
  return { socket, closed: new Promise((resolve) => socket.on("close", () => resolve(got))) };
}

/** An event stream that stays open until `finish` is opened. */
const streams = (finish) => (request, response) => {
  if (request.url !== "/stream") return response.end("ok");
  response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n");
  finish.then(() => response.end("data: 2\n\n"));
};
const openStream = async (url) =>
  (await once(http.get(`${url}/stream`, { agent: false }), "response"))[0];
const wholeStream = "data: 1\n\ndata: 2\n\n";

/** A gateway before Redis and an HTTP upstream. `open` connects a client that never reconnects. */
async function beforeRedis(t, drain) {
  const [server, upstream] = [await redis(t), await serve(t, says("ok"))];
  const { dependencies } = planFor(upstream.url);
  dependencies.cache = { protocol: "redis", upstream: server.url };
  const g = await gateway(t, { dependencies }, { drain });
  function open() {
    const client = new Redis(`redis://${g.at.cache}`, { retryStrategy: null });
    t.after(() => client.disconnect());
    return client.on("error", () => {});
  }
  return { g, open, server };
}

const metrics = async (g) => (await send(`http://${g.admin}/metrics`)).body;

// The slow sender comes first, so that its 30 s pass while the others run.
describe("the gateway", { concurrency: 4 }, () => {
  trial("times out a slow sender, however it drips", async (t) => {
    const g = await plain(t);
    const began = Date.now();
    const [stalled, dripping] = keys(2).map(() => raw(t, g.at.tool, "GET / HTTP/1.1\r\nX-Slow: "));
    const drip = setInterval(() => dripping.socket.write("a"), 700);
    t.after(() => clearInterval(drip));
    assert.equal((await send(g.url)).body, "ok");
    for (const { closed } of [stalled, dripping]) assert.match(await closed, /^(HTTP\/1.1 408 |$)/);
    const took = Date.now() - began;
    assert.ok(took > 29_000 && took < 55_000, `${took} ms`);
  });

  trial("keeps traffic flowing, and the result, while the ledger is locked", async (t) => {
    const g = await service(t);
    assert.equal((await g.squall("arm", "it", "--wait")).code, 0);
    const holder = spawn("sqlite3", [g.folder.path(".squall/ledger.db")]);
    t.after(() => holder.kill());
    holder.stdin.write("BEGIN EXCLUSIVE;\nSELECT 'locked';\n");
    await once(holder.stdout, "data");
    g.run = (await g.api("POST", "/v1/experiments/it/arm")).json.run;
    await g.served.logged("stopped", 2);
    for (const id of keys(20)) assert.equal((await g.ask(id)).status, 200);
    assert.equal((await g.api("GET", `/v1/runs/${g.run}`)).status, 202, "it awaits the ledger");
    holder.stdin.end();
    assert.equal((await g.result()).status, "passed");
  });

  trial("follows a changed DNS answer, under steady traffic", async (t) => {
    const old = await serve(t, says("old"));
    const moved = http.createServer(says("new")).listen(old.port, "127.0.0.2");
    t.after(() => moved.close());
    const hosts = (last) => `127.0.0.${last} tool.test\n`;
    const files = { hosts: hosts(1), "nsswitch.conf": "passwd: files\nhosts: files\n" };
    const mounts = Object.keys(files).map((name) => `mount --bind ${name} /etc/${name} && `);
    const wrapper = ["unshare", "-rm", "sh", "-c", `${mounts.join("")}exec "$@"`, "sh"];
    const g = await gateway(t, planFor(`http://tool.test:${old.port}`), { files, wrapper });
    const answer = async () => {
      const { status, body } = await send(`http://${g.at.tool}`);
      assert.equal(status, 200, body);
      return body;
    };
    assert.equal(await answer(), "old");
    fs.writeFileSync(g.folder.path("hosts"), hosts(2), { flag: "r+" });
    let run = 0;
    await until("all calls reach the new address", async () => {
      run = (await answer()) === "new" ? run + 1 : 0;
      return run === 12;
    });
  });

  trial("needs its token on every route but /healthz and /metrics", async (t) => {
    const g = await service(t, { radius: everyone });
    await g.arm();
    const token = g.token();
    assert.equal(fs.statSync(g.folder.path(".squall/admin.token")).mode & 0o777, 0o600);
    const routes = [
      ...["GET /v1/status", `GET /v1/runs/${g.run}`, "POST /v1/halt", "POST /v1/traces"],
      ...["POST /v1/experiments/it/arm", "POST /v1/experiments/it/halt", "GET /", "GET /healthz/"],
    ];
    const wrong = ["Bearer", `Bearer ${token.slice(0, -1)}`, `Bearer ${token}0`, `Basic ${token}`];
    for (const [method, route] of routes.map((line) => line.split(" "))) {
      for (const headers of [{}, ...wrong.map((authorization) => ({ authorization }))]) {
        const got = await send(`http://${g.admin}${route}`, { method, headers });
        assert.equal(got.status, 401, `${method} ${route} ${headers.authorization}`);
        assert.match(got.headers["www-authenticate"], /^Bearer/);
      }
    }
    const env = { SQUALL_ADMIN_TOKEN: "not-the-token" };
    const refused = await g.folder.squall(["halt", "--admin", g.admin], { env });
    assert.notEqual(refused.code, 0);
    assert.match(refused.stderr, /token/);
    assert.equal((await g.armed())[0].state, "armed");
    for (const route of ["healthz", "metrics"])
      assert.equal((await send(`http://${g.admin}/${route}`)).status, 200);
    assert.ok(!`${g.served.stderr()}${await metrics(g)}`.includes(token));
  });

  trial("takes its token from the environment, and then writes none", async (t) => {
    const g = await plain(t, undefined, { env: { SQUALL_ADMIN_TOKEN: "from-the-environment" } });
    assert.equal((await g.squall("halt")).code, 0);
    assert.ok(!g.folder.has(".squall/admin.token"));
  });

  trial("answers bad admin requests with an error, and arms nothing", async (t) => {
    const g = await service(t, { radius: everyone });
    const rows = [
      [404, "POST", "/v1/experiments/other/arm"],
      [404, "GET", "/v1/runs/none"],
      [405, "GET", "/v1/experiments/it/arm"],
      [400, "POST", "/v1/experiments/it/arm", "{"],
      [400, "POST", "/v1/experiments/it/arm", '{"dry_run": "yes"}'],
      [409, "POST", "/v1/experiments/it/arm", '{"fingerprint": "another"}'],
      [415, "POST", "/v1/traces", "text"],
    ];
    for (const [status, ...request] of rows) {
      const got = await g.api(...request);
      assert.deepEqual([got.status, typeof got.json.error], [status, "string"], `${request}`);
    }
    assert.deepEqual(await g.armed(), []);
    await g.arm();
    assert.match((await g.squall("arm", "it")).stderr, /already armed/);
  });

  trial("shows what is armed in status, metrics, the log and injected replies", async (t) => {
    const g = await service(t, { radius: everyone });
    await g.arm();
    const [injected, passed] = [await g.call({ "x-squall-task": "one" }), await g.call()];
    assert.deepEqual([injected.status, injected.headers["x-squall-experiment"]], [503, "it"]);
    assert.deepEqual([passed.status, passed.headers["x-squall-experiment"]], [200, undefined]);
    await g.reaches("faults_fired", 1);

    const status = await g.squall("status", "--json", "-");
    const [{ experiment, run, state, treated, by }] = JSON.parse(status.stdout).gateway.armed;
    assert.deepEqual([experiment, run, state, treated], ["it", g.run, "armed", 1]);
    assert.match(status.stderr, /gateway at .*1 experiment/);
    assert.ok(by);
    assert.equal((await g.served.logged("armed")).by, by);

    const page = await metrics(g);
    execFileSync("promtool", ["check", "metrics"], { input: page });
    const samples = [
      'squall_calls_total{dependency="tool"} 2',
      'squall_keyed_calls_total{dependency="tool"} 1',
      ...["experiment_armed", "treated_tasks_total", "faults_fired_total"].map(
        (name) => `squall_${name}{experiment="it"} 1`,
      ),
    ];
    for (const sample of samples)
      assert.ok(page.split("\n").includes(sample), `${sample}\n${page}`);
    assert.equal((await g.squall("halt", "it")).code, 0);
    assert.match(await metrics(g), /^squall_experiment_armed\{experiment="it"\} 0$/m);
  });

  trial("calls the webhook on abort and on finish", async (t) => {
    const posts = [];
    const hook = await serve(t, async (request, response) => {
      posts.push({ url: request.url, ...(await json(request)) });
      response.writeHead(posts.length === 1 ? 500 : 200).end();
    });
    const g = await service(t, {
      plan: { gateway: { webhook: `${hook.url}/hooks/secret-path` } },
      radius: { ...everyone, abort: { command: `printf 'a "quote"\\n\\033[0m\\377'; false` } },
    });
    await g.arm();
    await until("both have come", () => posts.length === 2);
    assert.deepEqual(posts.map(({ event }) => event).sort(), ["abort", "finish"]);
    for (const { url, experiment, run } of posts)
      assert.deepEqual([url, experiment, run], ["/hooks/secret-path", "it", g.run]);
    assert.match(posts.find(({ event }) => event === "abort").reason, /abort\.command/);
    await g.served.logged("webhook-failed");
    assert.doesNotMatch(g.served.stderr(), /secret-path/);
  });

  trial("arms nothing on --dry-run, and gives the share of calls with a key", async (t) => {
    const g = await service(t, { radius: everyone });
    for (const headers of [{}, {}, {}]) await g.call(headers);
    const unkeyed = await g.folder.squall(["arm", "it", "--dry-run", "--admin", g.admin.split(":")[1]]);
    assert.match(unkeyed.stdout, /tool: 0% of 3 calls carried a key, and a call with none is never/);
    await g.call({ "x-squall-task": "one" });
    const dry = await g.squall("arm", "it", "--dry-run");
    assert.equal(dry.code, 0, dry.output);
    assert.match(dry.stdout, /at most 100 tasks.*tool: 25% of 4 calls carried a key\n/s);
    assert.deepEqual(await g.armed(), []);
    assert.equal((await g.ask("two")).status, 200);
  });

  trial("samples bodies on --dry-run where the key is in JSON", async (t) => {
    const g = await service(t, { radius: everyone, task: { key: { json: "/id" } } });
    let dry;
    g.squall("arm", "it", "--dry-run", "--json", "-").then((ended) => (dry = ended));
    await until("the dry run ends", async () => {
      for (const body of ['{"id": "one"}', "{}"])
        await send(`http://${g.at.tool}`, { method: "POST", body });
      return dry;
    });
    const { keyed_share } = JSON.parse(dry.stdout).dependencies.find(({ name }) => name === "tool");
    assert.ok(keyed_share > 0.3 && keyed_share < 0.7, dry.stdout);
  });

  trial("reloads on SIGHUP, and keeps the old file in place of a bad one", async (t) => {
    const finish = gate();
    const g = await plain(t, streams(finish));
    const stream = await openStream(g.url);
    const next = await serve(t, says("next"));
    const plan = planFor(next.url, { listen: g.at.tool });
    const withExtra = (listen) => ({
      dependencies: {
        ...plan.dependencies,
        extra: { protocol: "http", upstream: next.url, listen },
      },
    });
    const reload = (file, event, count) => {
      g.folder.plan(file);
      g.served.child.kill("SIGHUP");
      return g.served.logged(event, count);
    };
    for (const [i, file] of ["version: [", withExtra(`127.0.0.1:${next.port}`)].entries()) {
      await reload(file, "reload-failed", i + 1);
      assert.equal((await send(g.url)).body, "ok");
      assert.match(await metrics(g), /^squall_config_last_reload_successful 0$/m);
    }
    const extra = await address();
    await reload(withExtra(extra), "reloaded");
    for (const url of [g.url, `http://${extra}`]) assert.equal((await send(url)).body, "next");
    assert.match(await metrics(g), /^squall_config_last_reload_successful 1$/m);
    await reload(plan, "reloaded", 2);
    assert.equal(await accepts(portOf(extra)), false);
    finish.open();
    assert.equal(await text(stream), wholeStream);
  });

  trial("does not widen an armed experiment on SIGHUP", async (t) => {
    const g = await service(t, { radius: { ...everyone, max_tasks: 2 } });
    await g.arm();
    await g.ask("first");
    g.folder.plan({ ...g.plan, experiments: [experiment({ radius: everyone })] });
    g.served.child.kill("SIGHUP");
    await g.served.logged("reloaded");
    for (const id of keys(5)) await g.ask(id);
    assert.deepEqual(g.faulted(), ["first", "t0"]);
  });

  trial("drains an open stream on SIGTERM, without waiting for idle clients", async (t) => {
    const finish = gate();
    const g = await plain(t, streams(finish), { drain: "5m" });
    const idle = raw(t, g.at.tool, "GET / HTTP/1.1\r\nHost: x\r\n\r\n");
    await once(idle.socket, "data");
    const stream = await openStream(g.url);
    g.served.child.kill("SIGTERM");
    await until("it stops listening", async () => !(await accepts(portOf(g.at.tool))));
    assert.equal((await send(`http://${g.admin}/healthz`)).status, 503);
    finish.open();
    assert.equal(await text(stream), wholeStream);
    assert.equal((await g.served.ended).code, 0);
  });

  trial("frees held calls on SIGTERM, and records the run", async (t) => {
    const fault = { kind: "outage", target: "tool", mode: "hang" };
    const g = await service(t, { fault, radius: everyone, options: { drain: "1m" } });
    await g.arm();
    const held = g.call({ "x-squall-task": "held" });
    await g.reaches("faults_fired", 1);
    await g.served.stop();
    assert.equal((await held).status, 200);
    assert.equal((await g.served.logged("finished")).run, g.run);
  });

  trial("refuses no connection while --takeover replaces it under load", async (t) => {
    const finish = gate();
    const g = await plain(t, streams(finish), { drain: "1m" });
    const stream = await openStream(g.url);
    const [first, outcomes] = [g.served, []];
    let loading = true;
    t.after(() => (loading = false));
    const load = keys(4).map(async () => {
      for (let i = 0; loading && i < 5000; i++)
        outcomes.push(await send(g.url).then(({ body }) => body, String));
    });
    for (let i = 0; i < 2; i++) {
      const old = g.served;
      await g.start({ args: ["--takeover"], drain: "1m" });
      await old.logged("draining");
      const count = outcomes.length;
      await until("the new one has served", () => outcomes.length > count + 40);
    }
    loading = false;
    await Promise.all(load);
    assert.deepEqual([...new Set(outcomes)], ["ok"]);
    finish.open();
    assert.equal(await text(stream), wholeStream);
    assert.equal((await first.ended).code, 0);
    assert.equal((await send(`http://${g.admin}/healthz`)).status, 200);
  });

  trial("keeps Redis connections through a takeover, until their clients leave", async (t) => {
    const { g, open } = await beforeRedis(t, "5m");
    const [busy, subscriber, old] = [open(), open(), g.served];
    const idle = raw(t, g.at.tool, "GET / HTTP/1.1\r\nHost: x\r\n\r\n");
    await once(idle.socket, "data");
    // ioredis drops its connection if it subscribes in the middle of its own handshake.
    await Promise.all([subscriber.ping(), busy.ping()]);
    await subscriber.subscribe("news");
    await g.start({ args: ["--takeover"] });
    // An idle HTTP client is let go after a while, and the others must outlast it.
    await until("the drain has run its course", async () => (await busy.incr("n"), idle.socket.closed));
    const heard = once(subscriber, "message");
    await busy.publish("news", "still here");
    assert.deepEqual(await heard, ["news", "still here"]);
    for (const client of [busy, subscriber]) client.disconnect();
    assert.equal((await old.logged("stopped")).connections_cut, "0");
  });

  trial("closes a busy Redis connection between commands once --drain has passed", async (t) => {
    const { g, open, server } = await beforeRedis(t, "1s");
    const [busy, old] = [open(), g.served];
    let answered = await busy.incr("n");
    const working = (async () => {
      for (;;) answered = await busy.incr("n");
    })().catch(() => Date.now());
    await g.start({ args: ["--takeover"] });
    const began = Date.parse((await old.logged("draining")).time);
    assert.ok((await working) - began >= 990, "it was closed early");
    assert.equal(Number(await server.client.get("n")), answered);
  });

  trial("carries on when a second gateway fails to start", async (t) => {
    const g = await plain(t);
    assert.equal((await g.squall("serve")).code, 3);
    g.folder.plan(planFor("http://127.0.0.1:1", { listen: `127.0.0.1:${g.upstream.port}` }));
    assert.equal((await g.squall("serve", "--takeover")).code, 3);
    assert.equal((await send(g.url)).body, "ok");
    assert.equal((await g.squall("halt")).code, 0);
  });

  trial("serves the connection that activated its socket", async (t) => {
    const g = await site(t, planFor((await serve(t, says("ok"))).url));
    const activate = `
import os, select, socket, sys
listener = socket.create_server(("127.0.0.1", ${portOf(g.at.tool)}))
open("listening", "w").close()
select.select([listener], [], [])
os.dup2(listener.fileno(), 3)
os.set_inheritable(3, True)
os.execve(sys.argv[1], sys.argv[1:], {**os.environ, "LISTEN_FDS": "1", "LISTEN_PID": str(os.getpid())})`;
    await g.start({
      wrapper: ["python3", "-c", activate],
      async meanwhile() {
        await until("the socket listens", () => g.folder.has("listening"));
        assert.equal((await send(`http://${g.at.tool}`)).body, "ok");
      },
    });
  });

  trial("listens with TLS, and takes a renewed certificate on SIGHUP", async (t) => {
    const [old, renewed] = keys(2).map(() => certificate(t, "IP:127.0.0.1"));
    const [upstream, entry] = [await serve(t, says("ok")), await address()];
    const tls = { cert: "cert.pem", key: "key.pem" };
    const task = { http: { url: upstream.url, listen: entry, tls }, payload: "{}" };
    const files = { "cert.pem": old.cert, "key.pem": old.key };
    const g = await gateway(t, { ...planFor(upstream.url, { tls }), task }, { files });
    async function presents({ cert: ca }) {
      for (const at of [g.at.tool, entry]) {
        const got = await send(`https://${at}`, { ca, method: "POST", body: "x".repeat(200_000) });
        assert.equal(got.body, "ok");
      }
    }
    assert.doesNotMatch(await raw(t, entry, "GET / HTTP/1.1\r\nHost: x\r\n\r\n").closed, / 200 /);
    await presents(old);
    g.folder.write("cert.pem", renewed.cert);
    g.served.child.kill("SIGHUP");
    await g.served.logged("reload-failed");
    await presents(old);
    g.folder.write("key.pem", renewed.key);
    g.served.child.kill("SIGHUP");
    await g.served.logged("reloaded");
    await presents(renewed);
  });

  trial("never forwards malformed or ambiguous HTTP", async (t) => {
    const g = await plain(t);
    const post = (fields, body = "") => `POST / HTTP/1.1\r\nHost: x\r\n${fields}\r\n\r\n${body}`;
    const chunked = "Transfer-Encoding: chunked";
    const rows = {
      "both lengths": post(`Content-Length: 5\r\n${chunked}`, "0\r\n\r\n"),
      "both lengths, reversed": post(`${chunked}\r\nContent-Length: 5`, "0\r\n\r\n"),
      "two lengths": post("Content-Length: 1\r\nContent-Length: 2", "ab"),
      "a signed length": post("Content-Length: +1", "a"),
      "an endless length": post(`Content-Length: ${"9".repeat(30)}`),
      "an unknown coding": post("Transfer-Encoding: xchunked", "0\r\n\r\n"),
      "chunked, but not last": post(`${chunked}, gzip`, "0\r\n\r\n"),
      "chunked in HTTP/1.0": post(chunked, "0\r\n\r\n").replace("1.1", "1.0"),
      "a space before the colon": post("Content-Length : 1", "a"),
      "a folded line": post("X-A: b\r\n Content-Length: 1", "a"),
      "a bare line feed": post("X-A: b\nContent-Length: 1", "a"),
      "a NUL": post("X-A: b\0c"),
      "a huge header": post(`X-A: ${"a".repeat(70_000)}`),
      "a bad chunk size": post(chunked, "zz\r\nab\r\n0\r\n\r\n"),
      "a chunk that overruns": post(chunked, "1\r\nabc\r\n0\r\n\r\n"),
      "no HTTP at all": "\x16\x03\x01 hello\r\n\r\n",
    };
    const received = () => g.upstream.sockets.reduce((sum, { bytesRead }) => sum + bytesRead, 0);
    for (const [name, bytes] of Object.entries(rows)) {
      const { socket, closed } = raw(t, g.at.tool, bytes);
      socket.once("data", () => socket.end());
      assert.match(await closed, /^HTTP\/1.1 (400|431|501) /, name);
      assert.equal(received(), 0, name);
    }
    assert.equal((await send(g.url)).body, "ok");
  });

  trial("slows the upstream of a slow reader, and does not grow", async (t) => {
    const [piece, pieces] = [Buffer.alloc(1 << 20), 256];
    let [written, lastWrite] = [0, Infinity];
    const g = await plain(t, async (request, response) => {
      for (; request.url === "/stream" && written < pieces; written++) {
        lastWrite = Date.now();
        await new Promise((resolve) => response.write(piece, resolve));
      }
      response.end();
    });
    await send(g.url);
    const before = peakMemory(g.served.child.pid);
    const stream = await openStream(g.url);
    await until("the upstream is held up", () => Date.now() - lastWrite > 1000);
    assert.ok(written < 64, `${written} MiB were taken from the upstream`);
    const growth = peakMemory(g.served.child.pid) - before;
    assert.ok(growth < 32, `it grew by ${growth} MiB`);
    assert.equal((await send(g.url)).status, 200);
    let size = 0;
    for await (const chunk of stream) size += chunk.length;
    assert.equal(size, pieces * piece.length);
  });

  trial("serves more clients than it has descriptors, in turn", async (t) => {
    const late = (_, response) => setTimeout(() => response.end("ok"), 50);
    const g = await plain(t, late, { wrapper: limited("-n 128") });
    const agent = new http.Agent({ keepAlive: true });
    t.after(() => agent.destroy());
    const replies = await Promise.all(keys(200).map(() => send(g.url, { agent })));
    assert.deepEqual([...new Set(replies.map(({ body }) => body))], ["ok"]);
    assert.equal((await g.squall("halt")).code, 0);
  });

  trial("reaches an upstream again once it has restarted", async (t) => {
    const at = await address();
    async function start(word) {
      const server = http.createServer(says(word)).listen(portOf(at), "127.0.0.1");
      const stop = () => {
        server.close();
        server.closeAllConnections();
      };
      t.after(stop);
      await once(server, "listening");
      return stop;
    }
    const g = await gateway(t, planFor(`http://${at}`));
    const six = () => Promise.all(keys(6).map(() => send(`http://${g.at.tool}`).catch(() => ({}))));
    for (const word of ["first", "second"]) {
      const stop = await start(word);
      for (const { body } of await six()) assert.equal(body, word);
      stop();
      for (const { status } of await six()) assert.notEqual(status, 200);
    }
    assert.equal((await g.served.logged("upstream-unreachable")).dependency, "tool");
  });

  // Permissions would not stop root.
  const unwritable = {
    ".squall is no folder": { files: { ".squall": "" } },
    "no file can grow": { wrapper: limited("-f 0") },
  };
  for (const [name, options] of Object.entries(unwritable)) {
    trial(`keeps traffic flowing, and gives the result, when ${name}`, async (t) => {
      // Given a folder for it, ThreadSanitizer writes a file of its own before squall starts.
      const env = { SQUALL_ADMIN_TOKEN: "from-the-environment", TMPDIR: "/dev/null" };
      const radius = { ...everyone, max_tasks: 1 };
      const g = await service(t, { radius, options: { ...options, env } });
      await g.arm();
      for (const id of keys(10)) await g.ask(id);
      const result = await g.result();
      assert.deepEqual([g.faulted(), result.verdict], [["t0"], "degraded"]);
      assert.ok(result.notes.length > 0, "the result says that it was not recorded");
      await g.served.logged("record-failed");
      assert.equal((await g.ask("later")).status, 200);
    });
  }
});
