// Envoy, nginx and HAProxy stand side by side before one gateway. The gateway and the proxies show
// the upstream different client certificates, so each reply says which way its request came.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { certificate } from "../support/certificates.js";
import { address, experiment, gate, key, send, site, trial } from "../support/gateway.js";
import { printed, proxyNames, startProxy } from "../support/proxies.js";
import { reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const endings = Array.from({ length: 256 }, (_, i) => i.toString(16).padStart(2, "0"));
// A slice of 10%: ten of the decimal endings, and 25 of all.
const isInSlice = (ending) => /^(9\d|f[1-9a-f])$/i.test(ending);
const traceparent = (trace) => `00-${trace.padStart(32, "7")}-1234567890abcdef-01`;
let serial = 0;
const sliced = () => key(`task-${serial++}-99`);
const bystander = () => `task-${serial++}-42`;

async function api(t, clients) {
  const own = certificate(t, "DNS:localhost");
  const received = [];
  const firstEventRead = new Map();
  const wayOf = (socket) => socket.getPeerCertificate().subjectaltname.slice("DNS:".length);
  async function handle(request, response) {
    const { url, headers, socket } = request;
    const id = headers["x-squall-task"];
    received.push(id);
    if (url === "/upload") return request.once("data", () => firstEventRead.get(id).open()).on("end", () => response.end());
    const { length } = await buffer(request).catch(() => "");
    if (url === "/drop") return socket.destroy();
    if (url === "/moved") return response.writeHead(302, { location: `https://${headers.host}/new` }).end();
    if (url === "/events") {
      response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n");
      return firstEventRead.get(id).then(() => response.end("data: 2\n\n"));
    }
    const status = Number(/^\/status\/(\d+)/.exec(url)?.[1] ?? 200);
    reply(response, status, { way: wayOf(socket), host: headers.host, url, length, headers });
  }
  const tls = { ...own, ca: clients.map(({ cert }) => cert), requestCert: true };
  const { port, server } = await serve(t, handle, tls);
  server.on("upgrade", (request, socket) =>
    socket.on("error", () => {}).write(`HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\nx-way: ${wayOf(socket)}\r\n\r\n`),
  );
  return { host: `localhost:${port}`, ca: own.cert, firstEventRead, times: (id) => received.filter((x) => x === id).length };
}

// A file name that is syntax in each of the three languages.
const odd = `a "b" 'c' ; #d {e} \\f`;

async function rig(t, task) {
  const clients = { squall: certificate(t, "DNS:squall"), direct: certificate(t, "DNS:direct") };
  const upstream = await api(t, Object.values(clients));
  const agent = await serve(t, (request, response) => reply(response, 200, { host: request.headers.host }));
  const files = { [`${odd}.pem`]: upstream.ca };
  for (const [name, { cert, key }] of Object.entries(clients))
    Object.assign(files, { [`${odd} ${name}`]: cert, [`${odd} ${name}.key`]: key });
  const client_cert = { cert: `${odd} \${WAY}`, key: `${odd} \${WAY}.key` };
  const faults = ["error", "reset", "hang"].map((mode) => ({ kind: "outage", target: `tool * /${mode}`, mode }));
  const radius = { percent: 100, max_tasks: 2000, max_concurrent: 2000, allow: "live-writes", abort: { bad_tasks: 2000 } };
  const plan = {
    dependencies: {
      tool: { protocol: "http", upstream: `https://${upstream.host}`, front: "${FRONT}", ca: `${odd}.pem`, client_cert },
    },
    task: {
      http: { url: agent.url, listen: await address(), front: "${ENTRY}" },
      ...{ success: { call: "tool GET /done" }, effects: [], deadline: "2m", ...task },
    },
    gateway: { slice: "10%" },
    experiments: [{ ...experiment({ radius }), fault: undefined, faults }],
  };
  const variables = async (WAY) => ({ WAY, FRONT: await address(), ENTRY: await address() });
  const env = await variables("squall");
  const gateway = await site(t, plan, { env, files });
  await gateway.start({ drain: "30s" });

  const at = (name, host) => ({
    ...{ name, host },
    send: (path, id, { headers, ...more } = {}) =>
      send(`http://${host}${path}`, { headers: { ...(id && { "x-squall-task": id }), ...headers }, ...more }),
    async way(id, options) {
      const got = await this.send("/", id, options).catch(() => ({}));
      return got.status === 200 ? JSON.parse(got.body).way : `failed with ${got.status}`;
    },
  });
  const proxies = await Promise.all(
    proxyNames.map(async (name) => {
      const own = await variables("direct");
      await startProxy(t, name, await printed(gateway, name, own), own.FRONT);
      return { ...at(name, own.FRONT), entry: at(name, own.ENTRY) };
    }),
  );
  const each = (work) =>
    Promise.all(
      proxies.map((proxy) =>
        work(proxy).catch((cause) => Promise.reject(new Error(`${proxy.name}: ${cause.message}`, { cause }))),
      ),
    );
  const goes = (way) =>
    each((proxy) =>
      until(`the slice's way is ${way}`, async () => {
        const canary = { "x-squall-task": "sq-0" };
        return (await proxy.way(null, { headers: canary, signal: AbortSignal.timeout(way === "direct" ? 1500 : 20_000) })) === way;
      }),
    );
  await goes("squall");
  return { gateway, upstream, each, goes, front: env.FRONT, listener: at("squall", gateway.at.tool) };
}

/** Bystanders' reads and writes, until the returned function is called. That gives each way they went. */
function load(t, each) {
  let wanted = true;
  t.after(() => (wanted = false));
  const ways = new Set();
  const ended = each(async (proxy) => {
    for (let i = 0; i < 3000 && (wanted || i < 5); i++) {
      ways.add(await proxy.way(i % 5 ? bystander() : null, i % 2 ? { method: "POST", body: "{}" } : {}));
      await sleep(10);
    }
  });
  return async () => ((wanted = false), await ended, [...ways]);
}

trial("each proxy sends squall just the canaries and the slice, and changes nothing", async (t) => {
  const { gateway, upstream, each, front, listener } = await rig(t);

  await each(async (proxy) => {
    const agent = new http.Agent({ keepAlive: true });
    for (const ending of endings)
      assert.equal(await proxy.way(`k-${ending}`, { agent }), isInSlice(ending) ? "squall" : "direct", ending);
    agent.destroy();
  });
  const dry = await gateway.squall("arm", "it", "--dry-run");
  assert.match(dry.stdout, /100% of live tasks in the 10% slice/);
  assert.match(dry.stdout, /tool: 9\.77% of all keys arrived in the last minute; the slice is 10%\n/);
  assert.match(dry.stdout, /task: no live task's key arrived/);

  await each(async (proxy) => {
    for (const [headers, way] of [
      [{}, "direct"],
      [{ "x-squall-task": "K-FF" }, "squall"],
      [{ "x-squall-task": "99" }, "squall"],
      [{ "x-squall-task": "k-99x" }, "direct"],
      [{ "x-squall-task": "k\xe9-99" }, "direct"],
      [{ "X-Squall-Task": ["k-99", "k-42"] }, "squall"],
      // Envoy tries each value of a repeated header. The gateway goes by the first, and so leaves it alone.
      [{ "X-Squall-Task": ["k-42", "k-99"] }, proxy.name === "envoy" ? "squall" : "direct"],
      [{ "x-squall-task": "k-42,k-99" }, "direct"],
      [{ "x-squall-task": "sq-3fa9c2d1-00001" }, "squall"],
      [{ "x-squall-task": "a-sq-1" }, "direct"],
      [{ traceparent: traceparent("99") }, "squall"],
      [{ traceparent: traceparent("42") }, "direct"],
      [{ traceparent: traceparent("5c0a11".padEnd(32, "0")) }, "squall"],
      [{ traceparent: traceparent("99").replace("00", "ff") }, "direct"],
      [{ traceparent: traceparent("99"), "x-squall-task": "k-42" }, "direct"],
      [{ traceparent: traceparent("99"), "x-squall-task": "" }, "squall"],
    ])
      assert.equal(await proxy.way(null, { headers }), way, JSON.stringify(headers));
  });

  await each(async (proxy) => {
    for (const fresh of [sliced, bystander]) {
      const body = Buffer.alloc(2 << 20);
      const headers = { x_odd: "1", expect: "100-continue", "content-length": body.length };
      const got = JSON.parse((await proxy.send("/a%2Fb//c?d=%20", fresh(), { method: "POST", body, headers })).body);
      assert.deepEqual([got.host, got.url, got.length, got.headers.x_odd], [upstream.host, "/a%2Fb//c?d=%20", body.length, "1"]);
      assert.equal(got.headers["x-request-id"], undefined);
      assert.equal(JSON.parse((await proxy.entry.send("/", fresh())).body).host, proxy.entry.host);

      for (const status of [403, 418, 503]) {
        const id = fresh();
        const options = { method: "POST", body: "{}", headers: { "x-envoy-retry-on": "5xx" } };
        assert.deepEqual([(await proxy.send(`/status/${status}`, id, options)).status, upstream.times(id)], [status, 1]);
      }

      // Neither stream can end until its first part has been passed on.
      const open = (path, id, options) => {
        upstream.firstEventRead.set(id, gate());
        return http.request(`http://${proxy.host}${path}`, { agent: false, signal: AbortSignal.timeout(30_000), ...options, headers: { "x-squall-task": id, ...options?.headers } });
      };
      const [down, up] = [fresh(), fresh()];
      const [events] = await once(open("/events", down).end(), "response");
      await once(events.once("data", upstream.firstEventRead.get(down).open), "end");
      const upload = open("/upload", up, { method: "POST" });
      upload.write("first");
      upstream.firstEventRead.get(up).then(() => upload.end("last"));
      (await once(upload, "response"))[0].resume();

      const upgrade = open("/", fresh(), { headers: { connection: "upgrade", upgrade: "websocket", "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==" } });
      const [accepted, socket] = await once(upgrade.on("response", ({ statusCode }) => upgrade.destroy(new Error(`${statusCode}`))).end(), "upgrade");
      socket.destroy();
      assert.equal(accepted.headers["x-way"], fresh === sliced ? "squall" : "direct");
    }
    // The upstream takes a write and hangs up, on a connection that has been used before.
    for (const [id, method] of [[sliced(), "POST"], [bystander(), "POST"], [bystander(), "PUT"], [bystander(), "DELETE"]]) {
      const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
      await proxy.send("/", `warm-${id}`, { agent, method });
      await proxy.send("/drop", id, { agent, method }).catch(() => {});
      agent.destroy();
      assert.equal(upstream.times(id), 1, `${method} ${id}`);
    }
    assert.equal((await proxy.send("/moved", sliced())).headers.location, `http://${front}/new`);
  });

  await gateway.arm();
  await each(async (proxy) => {
    for (let round = 0; round < 6; round++)
      for (const path of ["/error", "/reset"]) {
        const id = sliced();
        const got = await proxy.send(path, id, { method: ["GET", "POST", "PUT"][round % 3] }).catch(() => ({ status: 502 }));
        assert.deepEqual([got.status >= 500, upstream.times(id)], [true, 0], `${path}, round ${round}`);
      }
    // It outlasts the time in which a proxy gives up on a frozen gateway.
    const id = sliced();
    await assert.rejects(proxy.send("/hang", id, { signal: AbortSignal.timeout(2000) }), { name: "AbortError" });
    assert.equal(upstream.times(id), 0);
    assert.equal(await proxy.way(sliced()), "squall");
  });
  const agent = new http.Agent({ keepAlive: true });
  for (const ending of endings)
    assert.equal((await listener.send("/error", `new-${ending}`, { agent })).status, isInSlice(ending) ? 503 : 200, ending);
  agent.destroy();
  await gateway.squall("halt");
  const { json } = await gateway.api("GET", "/v1/status");
  assert.equal(json.dependencies.find(({ name }) => name === "tool").routing.outside_slice, true);
}, 240_000);

trial("the slice goes direct when the gateway is killed, frozen or draining", async (t) => {
  const { gateway, each, goes } = await rig(t, { deadline: "30s" });
  const stopLoad = load(t, each);

  for (const armed of [false, true]) {
    if (armed) await gateway.arm();
    gateway.served.child.kill("SIGKILL");
    await goes("direct");
    await gateway.start({ drain: "30s" });
    await goes("squall");

    const open = sliced();
    if (armed) await gateway.arm();
    await each((proxy) => proxy.send("/error", open));
    const { child } = gateway.served;
    child.kill("SIGSTOP");
    try {
      await goes("direct");
      await each(async (proxy) => {
        const { body } = await proxy.send("/", open, { method: "POST", body: "12345" });
        assert.deepEqual([JSON.parse(body).way, JSON.parse(body).length], ["direct", 5]);
      });
    } finally {
      child.kill("SIGCONT");
    }
    await goes("squall");
    if (!armed) continue;
    // The task's writes went past squall, so its success must not count.
    await each((proxy) => proxy.send("/done", open));
    const result = await gateway.result();
    assert.match(result.stopped_by, /^aborted: the gateway stood still/);
    assert.deepEqual(result.tasks.map(({ id, verdict }) => [id, verdict]), [[open, "inconclusive"]]);
    assert.match(result.tasks[0].reason, /may have sent calls past it/);
  }

  gateway.served.child.kill("SIGTERM");
  let ended = false;
  gateway.served.ended.finally(() => (ended = true));
  await each(async (proxy) => {
    for (let i = 0; i < 3000 && !ended; i++, await sleep(5))
      assert.match(await proxy.way(sliced(), { method: "POST", body: "{}" }), /^(squall|direct)$/);
    assert.equal(await proxy.way(sliced()), "direct");
  });
  assert.deepEqual(await stopLoad(), ["direct"]);
}, 240_000);
