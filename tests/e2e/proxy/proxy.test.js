// What no fault breaks must arrive as it was sent.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import http from "node:http";
import net from "node:net";
import { buffer, text } from "node:stream/consumers";
import { describe, it } from "node:test";
import zlib from "node:zlib";

import { createClient } from "@redis/client";
import Redis from "ioredis";
import { WebSocket, WebSocketServer } from "ws";

import { certificate } from "../support/certificates.js";
import { freePort } from "../support/ports.js";
import { redis } from "../support/redis.js";
import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

/**
 * Calls `check` with squall's URL for a dependency twice: in the control, and under a fault that
 * selects every call but only delays it. The agent just hands that URL to this process.
 */
async function through(t, dependency, check, fault) {
  const outcomes = [];
  const driver = await serve(t, async (request, response) => {
    outcomes.push(
      await check(await text(request)).then(
        () => null,
        (error) => error,
      ),
    );
    response.end("done");
  });
  const run = await project(t, {
    dependencies: { up: { protocol: "http", env: "UP", ...dependency } },
    agent: { command: `curl --silent --data-raw "$UP" ${driver.url}` },
    task: { payload: "x", deadline: "40s", settle: "0s", effects: [], aftermath: false },
    experiments: [
      {
        name: "it",
        question: "Is it transparent?",
        fault: { kind: "latency", target: "up", delay: "1ms", ...fault },
      },
    ],
  }).run();
  assert.ifError(outcomes.find(Boolean));
  assert.equal(outcomes.length, 2, run.output);
  assert.ok(run.experiments.it.faults_fired > 0, run.output);
}

const throughHttp = async (t, handler, check, fault) =>
  through(t, { upstream: (await serve(t, handler)).url }, check, fault);

const begin = (url, options) => http.request(url, { agent: false, ...options });

async function finish(request) {
  const [response] = await once(request, "response");
  return Object.assign(response, { body: await buffer(response) });
}

const send = (url, options, body) => finish(begin(url, options).end(body));
const echo = (request, response) => request.pipe(response);
const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe("HTTP passes through", together, () => {
  it("with its method, path, query, headers and status", async (t) => {
    const upstream = await serve(t, async (request, response) => {
      const { method, url, headers } = request;
      response.writeHead(207, "Mixed Bag", { "Set-Cookie": ["a=1", "b=2"], "X-Odd-CASE": "é" });
      response.end(
        Buffer.from(JSON.stringify({ method, url, headers, body: await text(request) })),
      );
    });
    await through(t, { upstream: `${upstream.url}/base` }, async (url) => {
      const headers = { authorization: "Bearer abc", "x-mine": "one,  two" };
      const reply = await send(`${url}/a%2Fb?q=%20&q=2`, { method: "PATCH", headers }, "body");
      const got = JSON.parse(reply.body);
      assert.deepEqual([got.method, got.url, got.body], ["PATCH", "/base/a%2Fb?q=%20&q=2", "body"]);
      assert.deepEqual(got.headers, {
        ...got.headers,
        ...headers,
        host: `127.0.0.1:${upstream.port}`,
      });
      assert.deepEqual([reply.statusCode, reply.statusMessage], [207, "Mixed Bag"]);
      assert.deepEqual(reply.headers["set-cookie"], ["a=1", "b=2"]);
      assert.ok(reply.rawHeaders.includes("X-Odd-CASE"));
    });
  });

  it("on a kept-alive connection, and on pooled upstream ones", async (t) => {
    const peer = (request, response) => response.end(`${request.socket.remotePort}`);
    await throughHttp(t, peer, async (url) => {
      const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
      const upstreamPorts = new Set();
      for (let count = 0; count < 5; count++) {
        const request = begin(url, { agent }).end();
        upstreamPorts.add(`${(await finish(request)).body}`);
        assert.equal(request.reusedSocket, count > 0);
      }
      agent.destroy();
      for (let count = 0; count < 5; count++) upstreamPorts.add(`${(await send(url)).body}`);
      assert.equal(upstreamPorts.size, 1);
    });
  });

  it("after the upstream has closed an idle connection", async (t) => {
    const upstream = await serve(t, echo);
    await through(t, { upstream: upstream.url }, async (url) => {
      for (const word of ["one", "two"]) {
        assert.equal(`${(await send(url, { method: "POST" }, word)).body}`, word);
        for (const socket of upstream.sockets) socket.end();
        await until("squall closes too", () => upstream.sockets.every((socket) => socket.closed));
      }
    });
  });

  it("in order, when requests are pipelined", async (t) => {
    const path = (request, response) =>
      setTimeout(() => response.end(`<${request.url}>`), request.url === "/1" ? 50 : 0);
    await throughHttp(t, path, async (url) => {
      const socket = net.connect(new URL(url).port, "127.0.0.1");
      const get = (n, extra = "") => `GET /${n} HTTP/1.1\r\nHost: up\r\n${extra}\r\n`;
      socket.write(get(1) + get(2) + get(3, "Connection: close\r\n"));
      assert.deepEqual((await text(socket)).match(/<.*?>/g), ["</1>", "</2>", "</3>"]);
    });
  });

  it("chunked both ways, with trailers", async (t) => {
    const handler = async (request, response) => {
      const body = await text(request);
      response.write(body.slice(0, 3));
      response.addTrailers({ "x-sum": request.trailers["x-sum"] ?? "lost" });
      response.end(body.slice(3));
    };
    await throughHttp(t, handler, async (url) => {
      const request = begin(url, { method: "POST" });
      for (const piece of ["one", "\r\n0\r\n", "three"]) request.write(piece);
      request.addTrailers({ "x-sum": "42" });
      const reply = await finish(request.end());
      assert.deepEqual([`${reply.body}`, reply.trailers["x-sum"]], ["one\r\n0\r\nthree", "42"]);
    });
  });

  it("with Expect: 100-continue", (t) =>
    throughHttp(t, echo, async (url) => {
      const headers = { expect: "100-continue", "content-length": 4 };
      const request = begin(url, { method: "POST", headers });
      request.once("continue", () => request.end("body"));
      assert.equal(`${(await finish(request)).body}`, "body");
    }));

  for (const at of ["first-byte", "each-event"]) {
    it(`event by event, with latency at ${at}`, async (t) => {
      // The upstream writes an event only once the client has read the one before.
      const client = new EventEmitter();
      const events = [
        "data: 1\n\n",
        ": ping\n\n",
        "event: x\r\ndata: 2\r\n\r\n",
        "data: [DONE]\n\n",
      ];
      const handler = async (_, response) => {
        response.writeHead(200, { "content-type": "text/event-stream" });
        for (const event of events) {
          response.write(event);
          await once(client, event);
        }
        response.end();
      };
      const check = async (url) => {
        const [response] = await once(begin(url).end(), "response");
        let got = "";
        for await (const chunk of response) {
          got += chunk;
          client.emit(events.find((event) => got.endsWith(event)));
        }
        assert.equal(got, events.join(""));
      };
      await throughHttp(t, handler, check, { at });
    });
  }

  it("and the upstream learns that the client has left", async (t) => {
    let closed;
    const endless = (_, response) => {
      closed = once(response, "close");
      response.writeHead(200, { "content-type": "text/event-stream" }).write("data: 1\n\n");
    };
    await throughHttp(t, endless, async (url) => {
      const [response] = await once(begin(url).end(), "response");
      response.destroy();
      await closed;
    });
  });

  it("and the client learns that the upstream broke off", async (t) => {
    const breaks = (_, response) => response.write("half", () => response.destroy());
    await throughHttp(t, breaks, (url) => assert.rejects(send(url), { code: "ECONNRESET" }));
  });

  it("when the end of the connection ends the body", async (t) => {
    const old = ({ socket }) => socket.end("HTTP/1.0 200 OK\r\n\r\nall of it");
    await throughHttp(t, old, async (url) =>
      assert.equal(`${(await send(url)).body}`, "all of it"),
    );
  });

  it("as a WebSocket", async (t) => {
    const upstream = await serve(t, echo);
    new WebSocketServer({ server: upstream.server }).on("connection", (socket) => {
      socket.send("welcome");
      socket.on("message", (data) => socket.send(data));
    });
    await through(t, { upstream: upstream.url }, async (url) => {
      const socket = new WebSocket(url.replace("http", "ws"));
      const messages = on(socket, "message");
      const next = async () => (await messages.next()).value[0];
      assert.equal(`${await next()}`, "welcome");
      const bytes = randomBytes(1 << 20);
      socket.send(bytes);
      assert.equal(digest(await next()), digest(bytes));
      socket.close(4000);
      assert.equal((await once(socket, "close"))[0], 4000);
    });
  });

  it("compressed, byte for byte", async (t) => {
    const plain = JSON.stringify({ id: "rec-1", text: "words ".repeat(1000) });
    const bodies = {
      gzip: zlib.gzipSync(plain),
      deflate: zlib.deflateSync(plain),
      br: zlib.brotliCompressSync(plain),
    };
    const handler = (request, response) => {
      response.setHeader("content-encoding", request.headers["accept-encoding"] ?? "none");
      echo(request, response);
    };
    await throughHttp(t, handler, async (url) => {
      for (const [coding, body] of Object.entries(bodies)) {
        const headers = { "accept-encoding": coding, "content-encoding": coding };
        const reply = await send(url, { method: "POST", headers }, body);
        assert.deepEqual([reply.headers["content-encoding"], reply.body], [coding, body]);
      }
    });
  });

  it("with 24 MiB each way", async (t) => {
    const bytes = randomBytes(24 << 20);
    const handler = async (request, response) => response.end(await buffer(request));
    await throughHttp(t, handler, async (url) =>
      assert.equal(digest((await send(url, { method: "PUT" }, bytes)).body), digest(bytes)),
    );
  });

  it("without a body for HEAD, 204 and 304", async (t) => {
    const handler = ({ url }, response) => {
      const status = Number(url.slice(1));
      response.writeHead(status, status === 204 ? {} : { "content-length": 4 }).end("body");
    };
    await throughHttp(t, handler, async (url) => {
      const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
      const cases = [
        ["HEAD", 200, ""],
        ["GET", 204, ""],
        ["GET", 304, ""],
        ["GET", 200, "body"],
      ];
      for (const [method, status, body] of cases) {
        const reply = await send(`${url}/${status}`, { agent, method });
        assert.deepEqual([reply.statusCode, `${reply.body}`], [status, body]);
      }
      agent.destroy();
    });
  });

  it("for many clients at once", (t) =>
    throughHttp(t, echo, async (url) => {
      const words = Array.from({ length: 50 }, (_, index) => `word ${index}`);
      const replies = await Promise.all(words.map((word) => send(url, { method: "POST" }, word)));
      assert.deepEqual(
        replies.map(({ body }) => `${body}`),
        words,
      );
    }));

  it("on the address that listen names", async (t) => {
    const listen = `127.0.0.1:${await freePort()}`;
    await through(t, { upstream: (await serve(t, echo)).url, listen }, async (url) => {
      assert.equal(url, `http://${listen}`);
      assert.equal((await send(url)).statusCode, 200);
    });
  });

  it("to a TLS upstream that ca vouches for", async (t) => {
    const { key, cert, file } = certificate(t, "IP:127.0.0.1");
    const upstream = await serve(t, echo, { key, cert });
    await through(t, { upstream: upstream.url, ca: file }, async (url) => {
      for (const bytes of [randomBytes(10), randomBytes(1 << 20)])
        assert.equal(digest((await send(url, { method: "POST" }, bytes)).body), digest(bytes));
    });
  });
});

/** `check` gets a function that opens connections through squall, and a client that bypasses it. */
async function throughRedis(t, check, options) {
  const server = await redis(t, options);
  await through(t, { protocol: "redis", upstream: server.url }, async (url) => {
    const closers = [];
    function open() {
      const client = new Redis(url, { retryStrategy: null });
      closers.push(() => client.disconnect());
      return client;
    }
    async function openResp3() {
      const client = createClient({ url, RESP: 3, socket: { reconnectStrategy: false } });
      closers.push(() => client.destroy());
      return client.on("error", () => {}).connect();
    }
    await server.client.flushall();
    await check({ open, openResp3, direct: server.client }).finally(() => closers.map((f) => f()));
  });
}

describe("Redis passes through", together, () => {
  it("a long pipeline, in order, errors included", (t) =>
    throughRedis(t, async ({ open }) => {
      const pipeline = open().pipeline();
      for (let count = 0; count < 300; count++) pipeline.incr("n");
      const replies = await pipeline.lpop("n").get("none").exec();
      assert.deepEqual(replies.pop(), [null, null]);
      assert.match(replies.pop()[0].message, /^WRONGTYPE/);
      replies.forEach((reply, index) => assert.deepEqual(reply, [null, index + 1]));
    }));

  it("MULTI, DISCARD and a WATCH that fails", (t) =>
    throughRedis(t, async ({ open, direct }) => {
      const client = open();
      assert.deepEqual(await client.multi().incr("n").get("n").exec(), [
        [null, 1],
        [null, "1"],
      ]);
      await client.call("MULTI");
      await client.incr("n");
      await client.call("DISCARD");
      await client.watch("n");
      assert.equal(await direct.incr("n"), 2);
      assert.equal(await client.multi().incr("n").exec(), null);
      assert.equal(await client.get("n"), "2");
    }));

  it("a large binary value, with AUTH and a database", (t) =>
    throughRedis(
      t,
      async ({ open, direct }) => {
        const bytes = randomBytes(8 << 20);
        const client = open();
        await client.set("blob", bytes);
        assert.equal(digest(await direct.getBuffer("blob")), digest(bytes));
        assert.equal(digest(await client.getBuffer("blob")), digest(bytes));
      },
      { password: "queue-password-71c3", db: 5 },
    ));

  it("a blocking read, and a script", (t) =>
    throughRedis(t, async ({ open }) => {
      const popped = open().blpop("list", 0);
      await open().eval("return redis.call('RPUSH', KEYS[1], ARGV[1])", 1, "list", "value");
      assert.deepEqual(await popped, ["list", "value"]);
    }));

  it("publish and subscribe", (t) =>
    throughRedis(t, async ({ open }) => {
      const subscriber = open();
      assert.equal(await subscriber.subscribe("a", "b"), 2);
      const heard = once(subscriber, "message");
      await open().publish("b", "news");
      assert.deepEqual(await heard, ["b", "news"]);
      await subscriber.unsubscribe("a", "b");
      assert.equal(await subscriber.incr("n"), 1);
    }));

  it("RESP3's types, and pushes between replies", (t) =>
    throughRedis(t, async ({ openResp3 }) => {
      const client = await openResp3();
      const heard = [];
      await client.subscribe("a", (message) => heard.push(message));
      await client.hSet("hash", { field: "value" });
      await client.zAdd("ranks", { score: 1.5, value: "x" });
      await (await openResp3()).publish("a", "news");
      assert.deepEqual({ ...(await client.sendCommand(["HGETALL", "hash"])) }, { field: "value" });
      assert.equal(await client.sendCommand(["ZSCORE", "ranks", "x"]), 1.5);
      assert.equal(await client.get("none"), null);
      assert.deepEqual(heard, ["news"]);
    }));
});
