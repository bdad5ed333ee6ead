// Traffic past a limit is refused with the reason, or passes unexamined. Either way a gateway whose
// memory is capped lives on, and serves the next client.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import { describe } from "node:test";
import { gzipSync } from "node:zlib";

import { capped, tooMuch } from "../support/capped.js";
import { address, experiment, gateway, keys, send, trial } from "../support/gateway.js";
import { until } from "../support/wait.js";

const ignore = () => {};
const mebibyte = 2 ** 20;
const letters = Buffer.alloc(mebibyte, "a");
const bomb = Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(4 * mebibyte))));

/** Writes `start`, then `piece` until `size` bytes have gone or the peer has; gives all it sent. */
async function pour(socket, start, piece = letters, size = tooMuch) {
  // A write may end at once, and without a turn of the event loop nothing would be read.
  const write = (bytes) =>
    new Promise((resolve) => socket.write(bytes, (error) => setImmediate(resolve, !error)));
  let sent = 0;
  await write(start);
  while (sent < size && (await write(piece))) sent += piece.length;
  return Buffer.byteLength(start) + sent;
}

/** A connection that keeps the start of what it is told, and counts the whole. */
function dial(t, where) {
  const [host, port] = where.split(":");
  const socket = net.connect({ host, port }).on("error", ignore);
  t.after(() => socket.destroy());
  const closed = new Promise((resolve) => socket.on("close", resolve));
  const self = { socket, closed, told: "", size: 0 };
  socket.on("data", (bytes) => {
    self.size += bytes.length;
    if (self.told.length < 1000) self.told += bytes.toString("latin1", 0, 1000);
  });
  return self;
}

/**
 * An armed, capped gateway. The upstream of `it` counts what it `received`, and calls `speak` with
 * each connection at its first bytes. The trial ends with a request that must still be served.
 */
function past(name, { protocol = "openai", fault, speak = ignore }, body) {
  trial(name, async (t) => {
    const upstream = { received: 0 };
    const listen = async (talk) => {
      const server = net.createServer((socket) => talk(socket.on("error", ignore)));
      await once(server.listen(0, "127.0.0.1"), "listening");
      t.after(() => void server.close());
      return `127.0.0.1:${server.address().port}`;
    };
    const it = await listen((socket) => {
      socket.on("data", (bytes) => (upstream.received += bytes.length));
      socket.once("data", () => speak(socket));
    });
    const other = await listen((socket) => socket.resume().end("HTTP/1.1 204 No Content\r\n\r\n"));
    const scheme = protocol === "openai" ? "http" : protocol;
    const otlp = await address();
    const plan = {
      dependencies: {
        it: { protocol, upstream: `${scheme}://${it}` },
        other: { protocol: "http", upstream: `http://${other}` },
      },
      task: { key: { header: "x-task", json: "/id" }, success: { call: "it" }, deadline: "2m", settle: "20ms" },
      experiments: [
        experiment({
          fault: fault ?? { kind: "outage", target: "it", mode: "error", after: 100 },
          radius: { percent: 100, allow: ["live-writes"] },
        }),
      ],
      gateway: { otlp },
    };
    const g = await gateway(t, plan, capped);
    await g.arm();
    await body({ t, g, otlp, upstream, client: dial(t, g.at.it) });
    assert.equal((await send(`http://${g.at.other}`)).status, 204);
  });
}

const post = (fields, path = "/chat/completions") =>
  `POST ${path} HTTP/1.1\r\nHost: a\r\nx-task: in\r\n${fields}\r\n\r\n`;
const ok = (fields) => `HTTP/1.1 200 OK\r\n${fields}\r\n\r\n`;
const chunked = "Transfer-Encoding: chunked";
const asking = `${post("Content-Length: 2\r\nConnection: close")}{}`;
const some = { concurrency: 2 };

describe("a request is refused for", some, () => {
  const rows = {
    "an endless header": ["POST / HTTP/1.1\r\nX-A: ", letters, /^HTTP\/1.1 431 .*too large/s],
    "endless headers": ["POST / HTTP/1.1\r\n", "X-A: b\r\n".repeat(9999), /^HTTP\/1.1 431 /],
    "an endless chunk line": [`${post(chunked)}1;`, letters, /^HTTP\/1.1 400 .*chunks/s],
    "endless trailers": [`${post(chunked)}0\r\n`, "X-A: b\r\n".repeat(9999), /^HTTP\/1.1 400 /],
  };
  past(Object.keys(rows).join(", "), {}, async ({ t, g }) => {
    for (const [name, [start, piece, says]] of Object.entries(rows)) {
      const client = dial(t, g.at.it);
      assert.ok((await pour(client.socket, start, piece)) < tooMuch, name);
      await client.closed;
      assert.match(client.told, says, name);
    }
  });

  const hang = { kind: "outage", target: "it", mode: "hang" };
  past("being too large to be let through after a hang", { fault: hang }, async (row) => {
    await pour(row.client.socket, post(`Content-Length: ${tooMuch}`));
    await row.g.squall("halt");
    await row.client.closed;
    assert.deepEqual([row.client.told, row.upstream.received], ["", 0]);
  });
});

describe("a reply is given up for", some, () => {
  const rows = {
    "an endless header": ["HTTP/1.1 200 OK\r\nX-A: ", /^HTTP\/1.1 502 .*header is too large/s],
    "an endless chunk line": [`${ok(chunked)}1;`, /^(HTTP\/1.1 200 |$)/],
  };
  for (const [name, [start, says]] of Object.entries(rows)) {
    let poured;
    past(name, { speak: (socket) => (poured = pour(socket, start)) }, async ({ client }) => {
      client.socket.write(asking);
      await client.closed;
      assert.match(client.told, says);
      assert.ok(client.size < 10_000 && (await poured) < tooMuch);
    });
  }
});

describe("there passes whole, though it is not examined,", some, () => {
  const corrupt = { kind: "corrupt", target: "it", mutations: ["empty"] };
  const zipped = `Content-Encoding: gzip\r\nContent-Length: ${bomb.length}\r\nConnection: close`;
  const bombs = (socket) => socket.end(Buffer.concat([Buffer.from(ok(zipped)), bomb]));
  past("a decompression bomb, both ways", { fault: corrupt, speak: bombs }, async ({ client }) => {
    client.socket.write(asking.replace("Host: a", "Content-Encoding: gzip"));
    await client.closed;
    assert.equal(client.size, ok(zipped).length + bomb.length);
  });

  const large = ok(`Content-Length: ${tooMuch}\r\nConnection: close`);
  const speak = (socket) => pour(socket, large);
  past("a reply too large to corrupt", { fault: corrupt, speak }, async ({ client }) => {
    client.socket.write(asking);
    await client.closed;
    assert.equal(client.size, large.length + tooMuch);
  });

  const frame = (type, channel, payload, size = payload.length) => {
    const head = Buffer.from([type, 0, channel, 0, 0, 0, 0]);
    head.writeUInt32BE(size, 3);
    return Buffer.concat([head, payload, Buffer.from([0xce])]);
  };
  const greeting = Buffer.from("AMQP\0\0\x09\x01", "latin1");
  const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
  const publish = Buffer.concat([
    greeting,
    frame(1, 1, hex("0014 000a 00")), // channel.open
    frame(1, 1, hex("003c 0028 0000 00 0171 00")), // basic.publish, to "q"
    frame(2, 1, hex("003c 0000 0000010000000000 0000")), // a body of 1 TiB follows
  ]);
  const requests = {
    "a huge Redis value": ["redis", `*2\r\n$4\r\nECHO\r\n$${tooMuch}\r\n`],
    "an endless Redis line": ["redis", "ECHO "],
    "a Redis command nested deep": ["redis", "", "*1\r\n".repeat(2 ** 18), 5 * mebibyte],
    "a huge AMQP frame": ["amqp", Buffer.concat([greeting, frame(3, 1, letters, 2 ** 31)])],
    "a huge AMQP message": ["amqp", publish, frame(3, 1, letters)],
  };
  for (const [name, [protocol, ...what]] of Object.entries(requests)) {
    past(name, { protocol }, async ({ client, upstream }) => {
      const sent = await pour(client.socket, ...what);
      assert.ok(!client.socket.destroyed);
      await until("all has arrived", () => upstream.received === sent);
    });
  }

  const bulk = `$${tooMuch}\r\n`;
  const redis = { protocol: "redis", speak: (socket) => pour(socket, bulk) };
  past("a huge message from a Redis queue", redis, async ({ client }) => {
    client.socket.write("LPOP tasks\r\n");
    await until("all has arrived", () => client.size === bulk.length + tooMuch, 90_000);
  });
});

describe("squall's own ports", some, () => {
  const traces = (fields) => post(`Content-Type: application/json\r\n${fields}`, "/v1/traces");

  past("refuse a body that is huge, endless, nested deep or a bomb", {}, async ({ t, g, otlp }) => {
    const chunk = Buffer.concat([Buffer.from("100000\r\n"), letters, Buffer.from("\r\n")]);
    const authorization = `Bearer ${g.token()}`;
    for (const port of [g.admin, otlp]) {
      for (const framing of [`Content-Length: ${2 ** 40}`, chunked]) {
        const client = dial(t, port);
        await pour(client.socket, traces(`Authorization: ${authorization}\r\n${framing}`), chunk);
        await client.closed;
        assert.match(client.told, /^HTTP\/1.1 413 .*too large/s);
      }
      const rows = [
        ["[".repeat(5e6), "identity", /not an OTLP export/],
        [bomb, "gzip", /16 MiB/],
      ];
      for (const [body, encoding, says] of rows) {
        const type = { "content-type": "application/json", "content-encoding": encoding };
        const headers = { authorization, ...type };
        const got = await send(`http://${port}/v1/traces`, { method: "POST", headers, body });
        assert.equal(got.status, 400);
        assert.match(got.body, says);
      }
    }
  });

  past("hold only so many large bodies at once", {}, async ({ t, otlp }) => {
    const clients = keys(30).map(() => dial(t, otlp));
    const start = traces(`Content-Length: ${16 * mebibyte}`);
    for (const { socket } of clients) await pour(socket, start, letters, 15 * mebibyte);
    await until("one is refused", () => clients.some(({ told }) => / 503 .*at once/s.test(told)));
    const small = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" };
    assert.equal((await send(`http://${otlp}/v1/traces`, small)).status, 200);
  });

  past("close their oldest connections, so that a halt gets in", {}, async ({ t, g, otlp }) => {
    for (const [port, most] of [[g.admin, 32], [otlp, 128]]) {
      const clients = keys(most + 50).map(() => dial(t, port));
      await until("the oldest are closed", () => clients.filter((x) => x.socket.destroyed).length >= 50, 20_000);
    }
    assert.match((await g.halt()).stopped_by, /halted/);
  });
});
