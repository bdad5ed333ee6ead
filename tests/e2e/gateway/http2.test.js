// HTTP/2 through `squall serve`: unchanged with nothing armed, and faulted one stream at a time.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http2 from "node:http2";
import { text } from "node:stream/consumers";
import { describe } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { certificate } from "../support/certificates.js";
import { address, gateway, keys, send, service, trial } from "../support/gateway.js";
import { ask, bare, connect, frame, head, outcome, preface, serve2 } from "../support/http2.js";
import { together } from "../support/scenario.js";
import { serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const { NGHTTP2_CANCEL, NGHTTP2_INTERNAL_ERROR, NGHTTP2_PROTOCOL_ERROR, NGHTTP2_REFUSED_STREAM } =
  http2.constants;
const run = async (...command) =>
  (await promisify(execFile)(command[0], command.slice(1), { timeout: 60_000 })).stdout;
const large = randomBytes(1 << 20).toString("hex");

/** A gateway before `upstream`, with its `url` and a client's `session`; over TLS given `tls`. */
async function before(t, upstream, { tls, ca, ...options } = {}) {
  const up = { protocol: "http", upstream, ca };
  if (tls) up.tls = { cert: "cert.pem", key: "key.pem" };
  const files = tls && { "cert.pem": tls.cert, "key.pem": tls.key };
  const made = await gateway(t, { dependencies: { up } }, { files, ...options });
  const url = `${tls ? "https" : "http"}://${made.at.up}`;
  return Object.assign(made, { url, session: connect(t, url, { ca: tls?.cert }) });
}

function say(stream, body, headers, trailers) {
  if (stream.destroyed) return;
  stream.respond({ ":status": 200, ...headers }, { waitForTrailers: Boolean(trailers) });
  stream.on("wantTrailers", () => stream.sendTrailers(trailers));
  if (!stream.writableEnded) stream.end(body);
}

const routes = {
  "/": (stream) => say(stream, "hello"),
  "/large": (stream) => say(stream, large),
  "/sized": (stream) => say(stream, "hello", { "content-length": 5, "set-cookie": ["a=1", "b=2"] }),
  "/empty": (stream) => stream.respond({ ":status": 204 }),
  "/trailers": (stream) => say(stream, "a\nb", {}, { "grpc-status": "0", "grpc-message": "a: b" }),
  "/sized-trailers": (stream) => say(stream, "hello", { "content-length": 5 }, { digest: "d" }),
  "/only-trailers": (stream) => say(stream, "", {}, { "grpc-status": "5" }),
  "/only-head": (stream) => stream.respond({ "grpc-status": "12" }, { endStream: true }),
  "/hints"(stream) {
    stream.additionalHeaders({ ":status": 103, link: "</a>; rel=preload" });
    say(stream, "hello");
  },
  "/refused": (stream) => stream.close(NGHTTP2_REFUSED_STREAM),
  "/calm": (stream) => stream.close(http2.constants.NGHTTP2_ENHANCE_YOUR_CALM),
  "/never": () => {},
  "/duplex"(stream) {
    stream.respond();
    stream.pipe(stream);
  },
  async "/echo"(stream, headers) {
    const fields = Object.entries(headers).filter(([name]) => name !== ":authority");
    let [body, trailers] = ["", undefined];
    stream.on("trailers", (fields) => (trailers = fields)).on("data", (part) => (body += part));
    await new Promise((resolve) => stream.on("end", resolve));
    say(stream, JSON.stringify({ fields: fields.sort(), body, trailers }));
  },
};
const routed = (stream, headers) => routes[headers[":path"].split("?")[0]](stream, headers);

const requests = [
  ...Object.keys(routes).flatMap((path) => (/never|duplex/.test(path) ? [] : [[path]])),
  ["/sized", { ":method": "HEAD" }],
  ["/echo?a=%20b", { cookie: ["a=1", "b=2"], te: "trailers", "x-twice": ["1", "2"], "x-no": "" }],
  ["/echo", { body: large }],
  ["/echo", { body: "", "content-length": 0 }],
  ["/echo", { body: "abc", trailers: { digest: "d" } }],
  ["/echo", { body: "abc", "content-length": 3, trailers: { digest: "d" } }],
  ["/duplex", { body: large }],
];

/** Writes until the stream stays blocked, and gives how much it took. */
async function flood(stream, most) {
  const piece = Buffer.alloc(1 << 16);
  for (let sent = 0; sent < most; sent += piece.length) {
    const written = new Promise((resolve) => stream.write(piece, () => resolve(true)));
    if (!(await Promise.race([written, sleep(500)]))) return sent + piece.length;
  }
  return most;
}

describe("HTTP/2 with nothing armed", together, () => {
  for (const secure of [false, true]) {
    trial(`gives what the upstream gives, ${secure ? "over TLS" : "in the clear"}`, async (t) => {
      const tls = secure ? certificate(t, "IP:127.0.0.1") : undefined;
      const upstream = await serve2(t, routed, tls && { key: tls.key, cert: tls.cert });
      const { session, url } = await before(t, upstream.url, { tls, ca: tls?.file });
      const all = (over) => Promise.all(requests.map((request) => ask(over, ...request)));
      const direct = await all(connect(t, upstream.url, { ca: tls?.cert }));
      assert.deepEqual(await all(session), direct);
      assert.equal(upstream.requests.length, 2 * requests.length, "none is sent twice");
      assert.equal(upstream.sessions.length, 2, "they share a connection");
      assert.equal(upstream.requests.at(-1).headers[":authority"], new URL(upstream.url).host);

      const flags = secure ? ["--http2", "--cacert", tls.file] : ["--http2-prior-knowledge"];
      assert.equal(await run("curl", "-sS", ...flags, "-w", " %{http_version}", url), "hello 2");
      assert.match(await run("nghttp", "-v", `${url}/trailers`), /grpc-status: 0/);
      assert.match(await run("h2load", "-n600", "-c2", "-m150", url), /600 succeeded, 0 failed/);
    });
  }

  for (const [listener, upstream] of [
    ["https", "https"],
    ["https", "http"],
    ["http", "http"],
  ]) {
    trial(`falls back from ${listener} to HTTP/1.1 on ${upstream}`, async (t) => {
      const tls = certificate(t, "IP:127.0.0.1");
      const seen = [];
      const handler = async (request, response) => {
        if (request.url === "/closing")
          return request.socket.end("HTTP/1.1 200 OK\r\n\r\nto the end");
        if (request.url === "/cut") return response.write("half", () => request.socket.destroy());
        const body = await text(request);
        seen.push(request);
        response.setHeader("Connection", "keep-alive, X-Hop").setHeader("X-Hop", "1").write(body);
        response.addTrailers({ Digest: "d" });
        response.end();
      };
      const old = await serve(t, handler, upstream === "https" && tls);
      const { session, url } = await before(t, old.url, {
        tls: listener === "https" && tls,
        ca: upstream === "https" ? tls.file : undefined,
      });
      const bodies = [large, ...keys(5)];
      const cookie = ["a=1", "b=2"];
      const got = await Promise.all(bodies.map((body) => ask(session, "/", { body, cookie })));
      const headers = { ":status": 200 };
      const whole = { interim: [], status: 200, headers, alone: false, code: 0 };
      assert.deepEqual(
        got,
        bodies.map((body) => ({ ...whole, body, trailers: { digest: "d" } })),
      );
      assert.deepEqual(
        seen.map(({ rawHeaders }) => rawHeaders.includes("a=1; b=2")),
        bodies.map(() => true),
      );
      const [closing, cut] = [await ask(session, "/closing"), await ask(session, "/cut")];
      assert.deepEqual([closing.body, closing.code], ["to the end", 0]);
      assert.deepEqual([cut.status, cut.code], [200, NGHTTP2_INTERNAL_ERROR]);

      const waiting = session.request({ ":method": "POST", expect: "100-continue" });
      waiting.on("continue", () => waiting.end("now"));
      assert.equal((await outcome(waiting)).body, "now");
      assert.equal((await send(url, { method: "PUT", body: "1.1", ca: tls.cert })).body, "1.1");
    });
  }

  trial("talks both ways at once, and passes a reset on in each direction", async (t) => {
    const upstream = await serve2(t, routed);
    const { session } = await before(t, upstream.url);
    const talk = async (stream, word) => {
      stream.write(word);
      assert.equal(`${(await once(stream, "data"))[0]}`, word);
    };
    const open = async () => {
      const near = session.request({ ":method": "POST", ":path": "/duplex" });
      const ended = outcome(near);
      await talk(near, "one");
      return { near, ended, far: upstream.requests.at(-1).stream };
    };
    const [kept, broken] = [await open(), await open()];
    broken.far.destroy(new Error("broken"));
    assert.equal((await broken.ended).code, NGHTTP2_INTERNAL_ERROR);

    const cancelled = session.request({ ":path": "/never" });
    const far = await until("it has come", () => upstream.requests[2]?.stream);
    cancelled.close(NGHTTP2_CANCEL);
    await until("the upstream hears of it", () => far.rstCode === NGHTTP2_CANCEL);

    await talk(kept.near, "two");
    session.destroy();
    await until("the upstream is let go", () => kept.far.closed && upstream.sessions[0].destroyed);
  });

  trial("slows only the stream whose reader is slow, and holds little of it", async (t) => {
    const upstream = await serve2(t, routed);
    const { session } = await before(t, upstream.url);
    const near = session.request({ ":method": "POST", ":path": "/never" }).on("error", () => {});
    const far = await until("it has come", () => upstream.requests[0]?.stream);
    far.respond();
    const sent = await Promise.all([flood(near, 32 << 20), flood(far, 32 << 20)]);
    for (const bytes of sent) assert.ok(bytes < 2 << 20, `${bytes} bytes were taken`);
    assert.equal((await ask(session, "/duplex", { body: large })).body, large);
    const read = await Promise.all([text(far.end()), text(near.end())]);
    assert.deepEqual([read[0].length, read[1].length], sent);
  });

  trial("resets a stream only after what came before, though the window was shut", async (t) => {
    const upstream = await serve(t, ({ socket }) =>
      socket.end("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf"),
    );
    const client = bare(t, (await before(t, upstream.url)).at.up);
    const window = (bytes) => frame("settings", 0, 0, Buffer.of(0, 4, 0, 0, 0, bytes));
    client.socket.write(Buffer.concat([preface, window(0), head(1, {})]));
    await until("its head comes", () => client.find("headers", 1));
    await until("the upstream has closed", () => upstream.sockets.at(-1).destroyed);
    client.socket.write(window(4));
    await until("it is reset", () => client.find("reset", 1));
    assert.equal(`${client.find("data", 1).payload}`, "half");
  });

  trial("answers before the whole request, as the upstream did", async (t) => {
    const upstream = await serve2(t, (stream) => say(stream, "too much", { ":status": 413 }));
    const { session } = await before(t, upstream.url);
    const stream = session.request({ ":method": "POST" });
    stream.write("more to come");
    const { status, body, code } = await outcome(stream);
    assert.deepEqual([status, body, code], [413, "too much", 0]);
  });

  trial("outlives the upstream's GOAWAY, limit, crash and absence", async (t) => {
    const upstream = await serve2(t, routed, { settings: { maxConcurrentStreams: 2 } });
    const { session } = await before(t, upstream.url);
    await ask(session, "/");
    const held = keys(3).map(() => ask(session, "/never"));
    await until("all are open at once", () => upstream.requests.length === 4);

    const [first, second] = upstream.sessions;
    first.goaway();
    for (const { stream } of upstream.requests.slice(1))
      if (stream.session === first) say(stream, "finished");
    second.destroy();
    const ends = (await Promise.all(held)).map(({ body, code }) => body || code);
    assert.deepEqual(ends, ["finished", "finished", NGHTTP2_INTERNAL_ERROR]);
    assert.equal((await ask(session, "/")).body, "hello");
    assert.equal(upstream.requests.length, 5, "none is sent twice");

    upstream.server.close();
    for (const each of upstream.sessions) each.destroy();
    await until("it is unreachable", async () =>
      /cannot reach up: connection refused/.test((await ask(session, "/")).body),
    );
  });

  trial("keeps sound streams whole among those that either side breaks", async (t) => {
    const upstream = await serve2(t, routed);
    const { session, url } = await before(t, upstream.url);
    const sound = async (i) => {
      const body = large.slice(i, i * 2000);
      assert.equal((await ask(session, "/duplex", { body })).body, body);
    };
    const broken = async (i) => {
      const over = i % 5 === 0 ? connect(t, url) : session;
      const path = ["/large", "/duplex", "/calm", "/never"][i % 4];
      const cancel = new AbortController();
      const stream = over.request({ ":method": "POST", ":path": path }, { signal: cancel.signal });
      stream.on("error", () => {}).write(large.slice(0, i * 5000));
      await sleep(i % 7);
      if (over === session) cancel.abort();
      else over.destroy();
    };
    for (let i = 0; i < 120; i += 20)
      await Promise.all(keys(20).flatMap((_, j) => [sound(i + j + 1), broken(i + j)]));
    await until("no stream is left", () => upstream.requests.every(({ stream }) => stream.closed));
  });

  for (const signal of ["SIGTERM", "SIGHUP"]) {
    trial(`sends GOAWAY on ${signal}, and finishes what is open`, async (t) => {
      const [upstream, next] = [await serve2(t, routed), await serve2(t, routed)];
      const site = await before(t, upstream.url, { drain: "60s" });
      const held = ask(site.session, "/never");
      const far = await until("it has come", () => upstream.requests[0]?.stream);
      site.plan.dependencies.up.upstream = next.url;
      site.folder.plan(site.plan);
      site.served.child.kill(signal);
      assert.equal((await once(site.session, "goaway"))[0], 0);
      say(far, large);
      assert.equal((await held).body, large);
      if (signal === "SIGTERM")
        return assert.equal((await site.served.logged("stopped")).connections_cut, "0");
      await ask(connect(t, site.url), "/");
      assert.equal(next.requests.length, 1);
    });
  }
});

describe("bad HTTP/2", together, () => {
  const hello = Buffer.concat([preface, frame("settings", 0, 0)]);
  const post = { ":method": "POST", "content-length": "3" };

  async function old(t) {
    const whole = [];
    const upstream = await serve(t, (request, response) =>
      request.resume().on("end", () => {
        whole.push(request.url);
        response.end("hello");
      }),
    );
    return Object.assign(await before(t, upstream.url), { whole, upstream });
  }

  trial("costs only its stream, and never reaches an HTTP/1.1 upstream", async (t) => {
    const { at, whole } = await old(t);
    const client = bare(t, at.up);
    for (const byte of hello)
      await new Promise((done) => client.socket.write(Buffer.of(byte), () => setTimeout(done, 2)));
    const second = "GET /second HTTP/1.1\r\nhost: a\r\n\r\n";
    const bad = [
      [{ "x-a": `b\r\n\r\n${second}` }],
      [{ "x-a: b\r\nx-c": "d" }],
      [{ ":path": `/ HTTP/1.1\r\n\r\n${second}` }],
      [{ ":method": "GET /second HTTP/1.1\r\nx:" }],
      [{ ":authority": "a\r\nx: y" }],
      [{ ":method": "POST", "transfer-encoding": "chunked" }, `0\r\n\r\n${second}`],
      [post, `abc${second}`],
      [post, "ab"],
      [post],
    ];
    for (const [index, [fields, body]] of bad.entries()) {
      const id = 2 * index + 1;
      client.socket.write(head(id, fields, { end: !body }));
      if (body) client.socket.write(frame("data", 1, id, body));
      const { payload } = await until(`stream ${id} is reset`, () => client.find("reset", id));
      assert.equal(payload.readUInt32BE(), NGHTTP2_PROTOCOL_ERROR);
    }
    client.socket.write(head(101, { ...post, ":path": "/good" }, { end: false }));
    client.socket.write(frame("data", 1, 101, "abc"));
    await until("a sound request is answered", () => client.find("data", 101));
    assert.deepEqual(whole, ["/good"]);
  });

  trial("with too large a header gets 431", async (t) => {
    const { url, whole } = await old(t);
    const session = connect(t, url, { maxSendHeaderBlockLength: 1 << 20 });
    const fields = Object.fromEntries(keys(9).map((name) => [name, "a".repeat(8000)]));
    const got = await Promise.all([ask(session, "/big", fields), ask(session, "/good")]);
    assert.deepEqual([got[0].status, got[1].status, whole], [431, 200, ["/good"]]);
  });

  trial("that floods loses its own connection, and no other", async (t) => {
    const { at, session, upstream } = await old(t);
    const times = (count, make) => Array.from({ length: count }, (_, i) => make(2 * i + 1)).flat();
    const cancel = Buffer.of(0, 0, 0, NGHTTP2_CANCEL);
    const floods = {
      // A slow machine opens streams no faster than resets are allowed, so cheap ones follow.
      resets: [
        ...times(2500, (id) => [head(id, {}), frame("reset", 0, id, cancel)]),
        ...times(20_000, () => frame("reset", 0, 1, cancel)),
      ],
      pings: times(20_000, () => frame("ping", 0, 0, "12345678")),
      continuations: [frame("headers", 0, 1), ...times(100, () => frame("more", 0, 1))],
      nonsense: [frame("data", 0, 0, "no stream")],
    };
    for (const [name, frames] of Object.entries(floods)) {
      const client = bare(t, at.up);
      client.socket.write(Buffer.concat([hello, ...frames]));
      await until(`${name} end it`, () => client.socket.destroyed);
      assert.equal((await ask(session, "/")).body, "hello");
    }
    assert.ok(upstream.sockets.length < 50, `${upstream.sockets.length} upstream connections`);
  });
});

describe("a fault on HTTP/2", together, () => {
  const reset = { status: undefined, code: NGHTTP2_INTERNAL_ERROR };
  const rows = {
    reset: { fault: { mode: "reset" }, gets: reset, arrives: false },
    error: { fault: { mode: "error" }, gets: { status: 503, code: 0 }, arrives: false },
    "lost-reply": { fault: { mode: "lost-reply" }, gets: reset, arrives: true },
    hang: { fault: { mode: "hang" }, held: true, arrives: false },
    latency: { fault: { kind: "latency", delay: "50s" }, held: true, arrives: true },
  };
  for (const [name, { fault, gets, held, arrives }] of Object.entries(rows)) {
    trial(`${name} touches one stream of the connection`, async (t) => {
      const upstream = await serve2(t, routed);
      const listen = await address();
      const site = await service(t, {
        plan: { dependencies: { tool: { protocol: "http", upstream: upstream.url, listen } } },
        fault: { kind: "outage", target: "tool", ...fault },
        radius: { percent: 100, match: { header: { "x-tenant": "a" } }, allow: ["live-writes"] },
      });
      await site.arm();
      const session = connect(t, `http://${listen}`);
      const open = session.request({ ":method": "POST", ":path": "/duplex" });
      const neighbour = outcome(open);
      open.write("before, ");

      const key = { "x-squall-task": "chosen", "x-tenant": "a" };
      let got;
      const treated = ask(session, "/sized-trailers", key).then((all) => (got = all));
      const came = () => upstream.requests.some(({ headers }) => headers["x-tenant"]);
      await site.reaches("faults_fired", 1);
      if (arrives) await until("the upstream has it", came);
      if (!held) await treated;
      const others = keys(10).map((id) => ask(session, "/", { "x-squall-task": id }));
      for (const { body } of await Promise.all(others)) assert.equal(body, "hello");
      open.end("and after");
      assert.equal((await neighbour).body, "before, and after");
      assert.deepEqual(got && { status: got.status, code: got.code }, gets);
      assert.equal(came(), arrives);
      assert.equal(upstream.sessions.length, 1);

      assert.equal((await site.squall("halt")).code, 0);
      await treated;
      if (held) assert.deepEqual([got.body, got.trailers], ["hello", { digest: "d" }]);
    });
  }
});
