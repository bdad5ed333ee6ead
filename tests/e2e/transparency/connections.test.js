// With nothing armed: which connection carries a request to the upstream, and what becomes of the
// request when that connection ends.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { text } from "node:stream/consumers";
import { describe } from "node:test";

import { certificate } from "../support/certificates.js";
import { address, gateway, send, trial } from "../support/gateway.js";
import { ask, connect, frame, serve2, types } from "../support/http2.js";
import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

/** One thread, so that all clients have one pool. */
async function before(t, upstream, options) {
  const up = { protocol: "http", upstream };
  const { at } = await gateway(t, { dependencies: { up } }, { threads: 1, ...options });
  return `http://${at.up}`;
}

/**
 * An upstream that echoes the body, unless `ends` is true of a request and its number on its
 * connection. `seen` has each request as "METHOD on CONNECTION".
 */
async function echoing(t, ends = () => false) {
  const [seen, counts] = [[], new Map()];
  const upstream = await serve(t, async (request, response) => {
    const { socket, method } = request;
    counts.set(socket, (counts.get(socket) ?? 0) + 1);
    seen.push(`${method} on ${[...counts.keys()].indexOf(socket)}`);
    const [count, body] = [counts.get(socket), await text(request)];
    if (!ends(request, count)) response.end(body);
  });
  return { ...upstream, seen, url: await before(t, upstream.url) };
}

function oneClient(t) {
  const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
  t.after(() => agent.destroy());
  return agent;
}

const secondIs = (end) => (request, count) => count === 2 && end(request.socket);
const closes = secondIs((socket) => socket.end());

describe("a request that can be repeated", together, () => {
  const ways = {
    closes,
    "is reset": secondIs((socket) => socket.resetAndDestroy()),
    "times out": secondIs((socket) => socket.end("HTTP/1.1 408 Idle\r\nConnection: close\r\n\r\n")),
  };
  for (const [way, ends] of Object.entries(ways)) {
    trial(`is sent again when a reused connection ${way}`, async (t) => {
      const { url, seen } = await echoing(t, ends);
      await send(url);
      const { status, body } = await send(url, { method: "PUT", body: "whole" });
      assert.deepEqual([status, body], [200, "whole"]);
      assert.deepEqual(seen, ["GET on 0", "PUT on 0", "PUT on 1"]);
    });
  }

  trial("is not sent again once its reply has begun", async (t) => {
    const { url, seen } = await echoing(t, secondIs((socket) => socket.end("HTTP/1.1 2")));
    await send(url);
    await assert.rejects(send(url), { code: "ECONNRESET" });
    assert.deepEqual(seen, ["GET on 0", "GET on 0"]);
  });

  trial("fails when a new connection ends, as it would directly", async (t) => {
    const { url, seen } = await echoing(t, ({ url, socket }) => url === "/fatal" && socket.end());
    await send(url);
    for (let i = 0; i < 2; i++) await assert.rejects(send(`${url}/fatal`), { code: "ECONNRESET" });
    assert.deepEqual(seen, ["GET on 0", "GET on 0", "GET on 1", "GET on 2"]);
  });

  trial("is not sent again for a client that has left", async (t) => {
    const { url, seen, sockets } = await echoing(t, ({ method }) => method === "DELETE");
    await send(url);
    const left = http.request(url, { method: "DELETE", agent: false }).on("error", () => {});
    left.end();
    await until("it has come", () => seen.length === 2);
    left.destroy();
    await until("the upstream is told", () => sockets[0].closed);
    await send(url);
    assert.deepEqual(seen, ["GET on 0", "DELETE on 0", "GET on 1"]);
  });
});

describe("a request that cannot be repeated", together, () => {
  const kinds = {
    "a POST": { method: "POST", body: "once" },
    "a long PUT": { method: "PUT", body: "x".repeat(100_000) },
    "a chunked PUT": { method: "PUT", body: "x", headers: { "transfer-encoding": "chunked" } },
  };
  for (const [kind, request] of Object.entries(kinds)) {
    trial(`takes no other client's connection: ${kind}`, async (t) => {
      const { url, seen, sockets } = await echoing(t, closes);
      await send(url);
      for (let i = 0; i < 2; i++) assert.equal((await send(url, request)).body, request.body);
      assert.deepEqual(seen, ["GET on 0", `${request.method} on 1`, `${request.method} on 2`]);
      assert.ok(sockets[0].closed, "the idle one has made way");
    });
  }

  trial("keeps to its client's connection, and ends with it", async (t) => {
    const { url, seen, sockets } = await echoing(t);
    const agent = oneClient(t);
    for (const method of ["POST", "GET"]) await send(url, { agent, method });
    await send(url);
    await send(url, { agent, method: "POST" });
    assert.deepEqual(seen, ["POST on 0", "GET on 0", "GET on 1", "POST on 0"]);
    agent.destroy();
    await until("the upstream is let go", () => sockets[0].closed);
  });

  trial("is never sent twice, and its client sees the close", async (t) => {
    const { url, seen } = await echoing(t, closes);
    const post = { agent: oneClient(t), method: "POST" };
    await send(url, post);
    await assert.rejects(send(url, post), { code: "ECONNRESET" });
    assert.deepEqual(seen, ["POST on 0", "POST on 0"]);
  });

  trial("takes a new connection where its client's has closed", async (t) => {
    const { url, seen, sockets } = await echoing(t);
    const post = { agent: oneClient(t), method: "POST" };
    await send(url, post);
    await once(sockets[0].end(), "close");
    assert.equal((await send(url, post)).status, 200);
    assert.deepEqual(seen, ["POST on 0", "POST on 1"]);
  });
});

describe("a connection that has signed in", together, () => {
  for (const [scheme, shared] of [["NTLM", false], ["negotiate", false], ["Bearer", true]]) {
    trial(`by ${scheme} is ${shared ? "shared" : "its client's alone"}`, async (t) => {
      const { url, seen } = await echoing(t);
      const agent = oneClient(t);
      await send(url, { agent, headers: { authorization: `${scheme} abc` } });
      await send(url);
      await send(url, { agent });
      assert.deepEqual(seen, ["GET on 0", `GET on ${shared ? 0 : 1}`, "GET on 0"]);
    });
  }

  trial("takes its client's connection with it when it closes", async (t) => {
    const { url, sockets } = await echoing(t);
    const client = net.connect(new URL(url).port, "127.0.0.1");
    client.write("GET / HTTP/1.1\r\nHost: up\r\nAuthorization: NTLM abc\r\n\r\n");
    await once(client, "data");
    sockets[0].end();
    await once(client, "close");
  });
});

describe("for a client of HTTP/2", together, () => {
  trial("an upstream of HTTP/1.1 loses neither a GET nor a POST", async (t) => {
    const { url, seen } = await echoing(t, closes);
    const session = connect(t, url);
    for (const body of [undefined, undefined, "a", "b"])
      assert.equal((await ask(session, "/", { body })).status, 200);
    assert.deepEqual(seen, ["GET on 0", "GET on 0", "GET on 1", "POST on 2", "POST on 3"]);
  });

  trial("a sign-in over HTTP/1.1 keeps its connection, and shares it with nobody", async (t) => {
    const { url, seen } = await echoing(t);
    const [session, signs] = [connect(t, url), { authorization: "NTLM abc" }];
    await ask(session, "/", signs);
    await ask(connect(t, url), "/", signs);
    await ask(session, "/", signs);
    assert.deepEqual(seen, ["GET on 0", "GET on 1", "GET on 0"]);
  });

  trial("a POST that crosses the upstream's GOAWAY is sent again", async (t) => {
    const upstream = await serve2(t, (stream) => (stream.respond(), stream.pipe(stream)));
    let connections = 0;
    // The first connection takes no stream at all.
    const door = net.createServer((socket) => {
      t.after(() => socket.destroy());
      if (connections++ > 0) return upstream.server.emit("connection", socket);
      socket.on("error", () => {}).write(frame("settings", 0, 0));
      const firstHead = Buffer.of(types.headers, 4, 0, 0, 0, 1);
      socket.on("data", (bytes) => {
        if (bytes.includes(firstHead)) socket.write(frame("goaway", 0, 0, Buffer.alloc(8)));
      });
    });
    await once(door.listen(0, "127.0.0.1"), "listening");
    t.after(() => door.close());
    const session = connect(t, await before(t, `http://127.0.0.1:${door.address().port}`));
    assert.equal((await ask(session, "/", { body: "once" })).body, "once");
    assert.deepEqual([connections, upstream.requests.length], [2, 1]);
  });

  trial("a GET outlives a reused connection of HTTP/2, and a POST is not repeated", async (t) => {
    const upstream = await serve2(t, (stream) => {
      if (stream.id === 1) stream.respond({}, { endStream: true });
      else stream.session.destroy();
    });
    const session = connect(t, await before(t, upstream.url));
    const statuses = [];
    for (const body of [undefined, undefined, "once"])
      statuses.push((await ask(session, "/", { body })).status);
    assert.deepEqual([statuses, upstream.requests.length], [[200, 200, undefined], 4]);
  });
});

describe("of an upstream's addresses", together, () => {
  /** A listener whose queue is full, so that the kernel ignores whoever calls. */
  async function silence(t, host, port) {
    const script = `
import socket, time
server = socket.create_server(("${host}", ${port}), backlog=0)
waiting = socket.create_connection(("${host}", ${port}))
open("full", "w").close()
time.sleep(100)`;
    const folder = project(t);
    folder.start(["-c", script], { program: "python3" });
    await until("its queue is full", () => folder.has("full"));
  }

  const named = (hosts) => {
    const files = {
      hosts: hosts.map((host) => `${host} up.test\n`).join(""),
      "host.conf": "multi on\n",
      "nsswitch.conf": "passwd: files\nhosts: files\n",
    };
    const mounts = Object.keys(files).map((name) => `mount --bind ${name} /etc/${name} && `);
    return { files, wrapper: ["unshare", "-rm", "sh", "-c", `${mounts.join("")}exec "$@"`, "sh"] };
  };

  trial("a silent one is not waited out, and is then left alone", async (t) => {
    const port = Number((await address()).split(":")[1]);
    const [dead, refusing, alive] = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];
    await silence(t, dead, port);
    const hex = port.toString(16).toUpperCase().padStart(4, "0");
    const beingCalled = () => fs.readFileSync("/proc/net/tcp", "utf8").includes(` 0100007F:${hex} 02 `);
    const server = http.createServer((_, response) => response.end("ok")).listen(port, alive);
    t.after(() => server.close().closeAllConnections());
    const url = await before(t, `http://up.test:${port}`, named([dead, refusing, alive]));
    // Less than the time for which squall waits on one address.
    const post = () => send(url, { method: "POST", signal: AbortSignal.timeout(9000) });
    const began = Date.now();
    assert.equal((await post()).body, "ok");
    assert.ok(Date.now() - began >= 249, "the silent one had its head start");

    let called = false;
    const watch = setInterval(() => (called ||= beingCalled()), 20);
    t.after(() => clearInterval(watch));
    for (let i = 0; i < 3; i++) assert.equal((await post()).body, "ok");
    assert.equal(called, false);
  });

  trial("one that fails its handshake gives way to the next", async (t) => {
    const tls = certificate(t, "DNS:up.test");
    const plain = await serve(t, (_, response) => response.end("wrong"));
    const right = await serve(t, (_, response) => response.end("ok"), tls);
    const door = net.createServer((socket) => right.server.emit("connection", socket));
    t.after(() => door.close());
    await once(door.listen(plain.port, "127.0.0.2"), "listening");
    const up = { protocol: "http", upstream: `https://up.test:${plain.port}`, ca: tls.file };
    const options = { threads: 1, ...named(["127.0.0.1", "127.0.0.2"]) };
    const { at } = await gateway(t, { dependencies: { up } }, options);
    for (let i = 0; i < 3; i++)
      assert.equal((await send(`http://${at.up}`, { method: "POST" })).body, "ok");
    assert.equal(plain.sockets.length, 1);
  });
});
