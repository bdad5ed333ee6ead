// With nothing armed, generated traffic in generated pieces arrives as it was sent. The only changes
// allowed are those that `forwarded` and `relayed` spell out.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { experiment, gateway, trial } from "../support/gateway.js";
import { project } from "../support/squall.js";
import { until } from "../support/wait.js";

const seeds = Array.from({ length: 30 }, (_, seed) => seed);

// Bytes are held as Latin-1 text.
function dice(seed) {
  let rolls = 0;
  const block = (size) =>
    createHash("shake256", { outputLength: size }).update(`${seed} ${rolls++}`).digest();
  const below = (count) => block(4).readUInt32BE() % count;
  const pick = (...choices) => choices[below(choices.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make);
  // What looks like framing must not be taken for it.
  const decoys = ["", "\r\n", "\r\n0\r\n\r\n", "*1\r\n$4\r\nPING\r\n", "\xce"];
  const bytes = () => block(1 + below(pick(8, 300, 20_000))).toString("latin1") + pick(...decoys);
  return { below, pick, some, bytes };
}

async function writeInPieces(socket, bytes, { below, pick }) {
  for (let at = 0; at < bytes.length;) {
    const piece = bytes.slice(at, at + 1 + below(pick(2, 40, bytes.length)));
    socket.write(piece, "latin1");
    at += piece.length;
    // Else the pieces would reach squall as one read.
    await sleep(1);
  }
}

function listener(socket) {
  const heard = { bytes: "", socket };
  socket.setNoDelay(true).setEncoding("latin1");
  socket.on("data", (chunk) => (heard.bytes += chunk)).on("error", () => {});
  return heard;
}

/**
 * Plays the conversation that `generate` makes of each seed through an idle gateway. A conversation
 * is a list of turns: the client sends `request`, the upstream must then have `arrives` and sends
 * `reply`, and the client must then have `returns`.
 */
async function converse(t, protocol, generate) {
  const upstreamEnds = [];
  const server = net.createServer((socket) => upstreamEnds.push(listener(socket)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), upstreamEnds.forEach(({ socket }) => socket.destroy())));
  const host = `127.0.0.1:${server.address().port}`;
  const scheme = ["redis", "amqp"].includes(protocol) ? protocol : "http";
  const { at } = await gateway(t, {
    dependencies: { tool: { protocol, upstream: `${scheme}://${host}` } },
    experiments: [experiment({ fault: { kind: "outage", target: "tool" } })],
  });

  for (const seed of seeds) {
    const random = dice(seed);
    const client = listener(net.connect(Number(at.tool.split(":")[1]), "127.0.0.1"));
    t.after(() => client.socket.destroy());
    const expect = async (ends, bytes, what) => {
      const enough = () => ends().find((end) => end.bytes.length >= bytes.length);
      const differs = () => ends().find((end) => !bytes.startsWith(end.bytes));
      const end = await until(`seed ${seed}: ${what}`, () => differs() ?? enough());
      assert.equal(end.bytes.slice(0, bytes.length), bytes, `seed ${seed}: ${what}`);
      end.bytes = end.bytes.slice(bytes.length);
      return end;
    };
    const turns = generate(random, host);
    // HTTP's clients may send their requests ahead.
    const ahead = scheme === "http" && random.pick(true, false);
    const all =
      ahead && writeInPieces(client.socket, turns.map((x) => x.request).join(""), dice(-seed));
    for (const { request, arrives = request, reply, returns = reply } of turns) {
      if (!ahead) await writeInPieces(client.socket, request, random);
      const upstream = await expect(() => upstreamEnds, arrives, "the request arrives");
      await writeInPieces(upstream.socket, reply, random);
      await expect(() => [client], returns, "the reply returns");
    }
    await all;
    client.socket.end();
    await until(`seed ${seed}: the connection ends`, () => client.socket.closed);
    assert.deepEqual(
      [client, ...upstreamEnds].map((end) => end.bytes).join(""),
      "",
      `seed ${seed}`,
    );
  }
}

const head = (start, fields) => [start, ...fields, "", ""].join("\r\n");
const nameOf = (field) => field.split(":")[0].toLowerCase();

/** A request gets the upstream's Host, and loses the fields that are about its own connection. */
function forwarded(start, fields, host) {
  const named = fields.filter((x) => nameOf(x) === "connection").flatMap((x) => x.split(/[:,] */));
  const dropped = ["host", "connection", "keep-alive", "proxy-connection", "upgrade", ...named];
  return head(start, [`Host: ${host}`, ...fields.filter((x) => !dropped.includes(nameOf(x)))]);
}

/** A reply changes only where squall is about to close the connection, and says so. */
function relayed(start, fields, closes) {
  const kept = fields.filter((x) => !["connection", "keep-alive"].includes(nameOf(x)));
  return head(start, closes ? [...kept, "Connection: close"] : fields);
}

function httpTurns({ below, pick, some, bytes }, host) {
  const fields = () =>
    some(5, () =>
      pick(
        ...["X-Odd-CASE:no space", "x-twice: 1", "x-twice: \t2 ", "x-empty:", "x-latin: \xe9"],
        ...["Authorization: Bearer abc", "Content-Encoding: gzip", "Accept-Encoding: br"],
        ...["x-squall-task: sq-0123abcd-00001", "Keep-Alive: timeout=60", "x-hop: 1"],
        ...["Content-Type: text/event-stream", `x-long: ${"a".repeat(below(9000))}z`],
      ),
    );
  const chunk = () => {
    const data = bytes();
    return `${pick("", "00")}${data.length.toString(16)}${pick("", ";a=b")}\r\n${data}\r\n`;
  };
  const body = () => {
    const data = pick("", bytes());
    const chunks = `${some(3, chunk).join("")}0\r\n${pick("", "x-sum: 1\r\n")}\r\n`;
    return pick([`content-length: ${data.length}`, data], ["Transfer-Encoding: chunked", chunks]);
  };
  const count = 1 + below(4);
  return Array.from({ length: count }, (_, turn) => {
    const method = pick("GET", "HEAD", "POST", "PUT", "DELETE", "PURGE");
    const start = `${method} ${pick("/", "/v1/chat/completions", "//a/../%2f?b=%zz&c")} HTTP/1.1`;
    const closes = turn === count - 1 && pick(true, false);
    const [framing, content] = method.startsWith("P") ? body() : [[], ""];
    const own = closes
      ? ["Connection: close"]
      : pick(
          [],
          ["Connection: x-hop"],
          ["Proxy-Connection: x"],
          ["Connection: Upgrade", "Upgrade: h2c"],
        );
    const asked = [fields(), "host: squall", own, framing, fields()].flat();
    const status = pick("200 OK", "201 ", "204 No Content", "304 Same", "404 Who?", "503 Busy");
    const [replyFraming, replyContent] = body();
    const answered = [fields(), replyFraming, fields()].flat();
    const interim = pick("", "", "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n");
    const rest = method === "HEAD" || /^[23]04/.test(status) ? "" : replyContent;
    return {
      request: head(start, asked) + content,
      arrives: forwarded(start, asked, host) + content,
      reply: interim + head(`HTTP/1.1 ${status}`, answered) + rest,
      returns: interim + relayed(`HTTP/1.1 ${status}`, answered, closes) + rest,
    };
  });
}

function redisTurns({ below, pick, some, bytes }) {
  const bulk = (text) => `$${text.length}\r\n${text}\r\n`;
  const list = (type, items) => `${type}${items.length}\r\n${items.join("")}`;
  const command = () => {
    const verb = pick(..."GET set RPUSH BLPOP XREADGROUP MULTI EXEC SELECT AUTH EVAL".split(" "));
    const words = [verb, ...some(3, () => pick("jobs", "", "0", bytes()))];
    return below(8) === 0 ? pick("PING\r\n", "GET a\n") : list("*", words.map(bulk));
  };
  const value = (depth = 0) => {
    if (depth > 2 || below(3) > 0)
      return pick(
        "+OK\r\n",
        "-ERR no\r\n",
        ":-7\r\n",
        "$-1\r\n",
        "_\r\n",
        ",1.5\r\n",
        bulk(bytes()),
      );
    const inner = () => value(depth + 1);
    return pick(list(pick("*", "~"), some(3, inner)), `%1\r\n${inner()}${inner()}`);
  };
  const turn = () => {
    const commands = [command(), ...some(4, command)];
    const push = () => pick("", "", "", list(">", [bulk("invalidate"), value()]));
    return { request: commands.join(""), reply: commands.map(() => push() + value()).join("") };
  };
  const subscribes = { request: list("*", ["SUBSCRIBE", "a"].map(bulk)), reply: value() + value() };
  const nonsense = { request: `*1\r\n?${bytes()}\r\n`, reply: `?\r\n${bytes()}` };
  return [turn(), ...some(3, turn), ...pick([], [subscribes, turn()], [nonsense, turn()])];
}

function amqpTurns({ below, pick, some, bytes }) {
  const number = (value, size) =>
    Buffer.from(value.toString(16).padStart(2 * size, "0"), "hex").toString("latin1");
  const text = (words) => number(words.length, 1) + words;
  const frame = (type, channel, payload) =>
    `${number(type, 1)}${number(channel, 2)}${number(payload.length, 4)}${payload}\xce`;
  const method = (channel, kind, id, rest = "") =>
    frame(1, channel, number(kind, 2) + number(id, 2) + rest);
  const heartbeats = () => pick("", "", frame(8, 0, ""));
  const content = (channel) => {
    const pieces = some(3, bytes);
    const header = frame(2, channel, `\0\x3c\0\0${number(pieces.join("").length, 8)}\0\0`);
    return header + pieces.map((piece) => heartbeats() + frame(3, channel, piece)).join("");
  };
  const opening = [
    { request: "AMQP\0\0\x09\x01", reply: method(0, 10, 10, bytes()) },
    { request: method(0, 10, 11, bytes()), reply: method(0, 10, 41, "\0") },
    ...[1, 2].map((channel) => ({
      request:
        method(channel, 20, 10, "\0") +
        method(channel, 60, 20, `\0\0${text("jobs")}${text("me")}\0\0\0\0\0`),
      reply: method(channel, 20, 11, "\0\0\0\0") + method(channel, 60, 21, text("me")),
    })),
  ];
  let tag = 0;
  const turn = () => {
    const channel = pick(1, 2);
    const publish =
      method(channel, 60, 40, `\0\0${text("")}${text("results")}\0`) + content(channel);
    const settle = method(channel, 60, pick(80, 90, 120), number(tag, 8) + number(below(4), 1));
    const delivery = `${text("me")}${number(++tag, 8)}\0${text("")}${text("jobs")}`;
    return {
      request:
        heartbeats() + pick(publish, settle, publish + settle, method(channel, 85, 10, "\0")),
      reply: method(channel, 60, 60, delivery) + content(channel) + heartbeats(),
    };
  };
  const nonsense = { request: `\x07${bytes()}`, reply: bytes() };
  return [...opening, ...some(6, turn), ...pick([], [], [nonsense, turn()])];
}

trial("HTTP changes only in the fields about a connection", (t) =>
  converse(t, "openai", httpTurns),
);
trial("Redis does not change by a byte", (t) => converse(t, "redis", redisTurns));
trial("AMQP does not change by a byte", (t) => converse(t, "amqp", amqpTurns));

it("MCP over stdio does not change by a byte, and each call is seen once", async (t) => {
  const { below, pick, bytes } = dice(0);
  // The server only echoes, a few bytes at a time, so each request is its own response too.
  const call = (id) => {
    const params = { name: "book", arguments: { text: bytes().slice(0, 300) } };
    return JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params, result: {} });
  };
  const other = () => pick("", "", "\n", '{"jsonrpc":"2.0","method":"notifications/progress"}\n');
  const lines = seeds.map((id) => other() + call(id) + pick("\n", "\r\n")).join("");
  const pieces = () => `dd status=none bs=${1 + below(20)}`;
  // A client that closes its end has given up on its calls.
  const awaitEcho = 'until cmp -s lines "$SQUALL_TASK"; do sleep 0.1; done';
  const here = project(
    t,
    {
      dependencies: { tools: { protocol: "mcp", command: pieces(), env: "TOOLS" } },
      agent: { command: `{ ${pieces()} < lines; ${awaitEcho}; } | "$TOOLS" > "$SQUALL_TASK"` },
      task: { settle: "20ms", effects: [], aftermath: false },
      experiments: [experiment({ fault: { kind: "outage", target: "tools", after: 1000 } })],
    },
    { lines },
  );
  const { experiments, json, output } = await here.run();
  const seen = experiments.it.tasks.map(({ id, calls }) => [here.read(id), calls]);
  assert.deepEqual(seen, Array(2).fill([lines, seeds.length]), output);
  assert.equal(here.read(json.history).match(/"outcome":"ok"/g).length, 2 * seeds.length);
});
