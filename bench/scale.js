// What each kind of input costs squall at a given size: its CPU time in microseconds, and its peak
// memory in bytes. docs/limits.md explains each.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import path from "node:path";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import * as proxies from "./proxies.js";
import { folder, freePort, loadCores, mostStreams, proxyCore, run, start, write } from "./rig.js";

/** Every keyed task is treated, and stays open until the end. */
const treating = (task) => ({
  fault: { kind: "latency", target: "api", delay: "1ms" },
  task: { success: { call: "api PUT /never" }, deadline: "30m", max_attempts: 100_000, ...task },
  blast_radius: { max_tasks: 100_000, max_concurrent: 10_000, duration: "30m", percent: 100, allow: ["live-writes"] },
});
/** A broker's every message is examined for a key, and is a bystander's. */
const watching = { ...treating({ key: { json: "/id" }, success: { call: "api" } }), fault: { kind: "outage", target: "api", mode: "error" } };

async function listening(server, work) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cost = await work(server.address().port);
  server.close();
  return cost;
}

const agent = new http.Agent({ keepAlive: true });

function post(port, body, fields, path = "/chat/completions") {
  const options = { port, host: "127.0.0.1", method: "POST", path, agent, headers: { "x-squall-task": "one", ...fields } };
  return new Promise((resolve, reject) =>
    http.request(options, (reply) => (reply.statusCode === 200 ? resolve(finished(reply.resume())) : reject(new Error(`status ${reply.statusCode}`))))
      .on("error", reject).end(body));
}

function amqpFrame(type, payload) {
  const head = Buffer.from([type, 0, 1, 0, 0, 0, 0]);
  head.writeUInt32BE(payload.length, 3);
  return Buffer.concat([head, payload, Buffer.from([0xce])]);
}

/** A greeting, channel.open, and that many of basic.publish with their content. */
function amqpPublishes(count, size) {
  const header = Buffer.from("003c000000000000000000000000", "hex");
  header.writeUInt32BE(size, 8);
  const message = [amqpFrame(1, Buffer.from("003c0028000000017100", "hex")), amqpFrame(2, header)];
  for (let left = size; left > 0; left -= 131_064) message.push(amqpFrame(3, Buffer.alloc(Math.min(left, 131_064), "a")));
  return Buffer.concat([Buffer.from("AMQP\0\0\x09\x01", "latin1"), amqpFrame(1, Buffer.from("0014000a00", "hex")), ...Array(count).fill(message).flat()]);
}

/** Each is a `cost` of a size, with the `usual` size; memory must not grow where it `streams`. */
export function scalings({ binary, load, upstream, openStreams }) {
  async function gateway(options, work) {
    const proxy = await proxies.squall({ binary, upstream, protocol: "openai", ...options });
    const before = proxy.cpu();
    await work(proxy);
    const cost = { cpu: proxy.cpu() - before, peak: proxy.peak() };
    await proxy.state?.();
    await proxy.stop();
    return cost;
  }

  // `time` counts in hundredths of a second, so a short command is repeated.
  async function command(times, ...args) {
    const script = `for each in $(seq ${times}); do "$@" > /dev/null || exit; done`;
    await run(proxyCore, ["/usr/bin/time", "-o", "time", "-f", "%U %S %M", "sh", "-c", script, "sh", binary, ...args]);
    const [user, system, peak] = fs.readFileSync(path.join(folder, "time"), "utf8").split(" ").map(Number);
    return { cpu: ((user + system) * 1e6) / times, peak: peak * 1024 };
  }

  const prompts = (armed) => (megabytes) =>
    gateway({ armed }, async ({ port }) => {
      const body = Buffer.alloc(megabytes * 1e6, "some words ");
      for (let count = 0; count < 4; count++) await post(port, body);
    });

  const histories = new Map();
  async function underLoad(tasks) {
    const port = await freePort();
    const task = { http: { url: `http://127.0.0.1:${port}/` }, payload: '{"id": "{{task}}"}', settle: "0s" };
    const fault = { kind: "corrupt", target: "task", mutations: ["bom"] };
    const experiments = [{ name: "load", question: "What does it cost?", fault, load: { rate: "500/s", duration: `${2 * tasks}ms` } }];
    write("lab.yaml", JSON.stringify({ agent: { command: [load, "upstream", String(port)] }, task, experiments }));
    const cost = await command(1, "run", "-f", "lab.yaml", "--json", "lab.json");
    histories.set(tasks, JSON.parse(fs.readFileSync(path.join(folder, "lab.json"), "utf8")).history);
    return cost;
  }

  async function judged(proxy) {
    await proxy.order("halt");
    const status = async () => (await fetch(`http://${proxy.admin}/v1/status`, { headers: { authorization } })).json();
    const authorization = `Bearer ${fs.readFileSync(path.join(folder, ".squall/admin.token"), "utf8").trim()}`;
    while ((await status()).armed.length > 0) await sleep(100);
  }

  return [
    {
      title: "`check`, KB of experiment file", usual: 100,
      cost(kilobytes) {
        const line = (number) => `  - name: e${number}\n    question: The calendar is down. ${"Does the agent hold? ".repeat(4)}\n` +
          "    fault: {kind: outage, target: api POST /events, mode: error}\n";
        const lines = Array.from({ length: (kilobytes * 1000) / 200 }, (_, number) => line(number));
        write("long.yaml", `dependencies:\n  api: {protocol: http, upstream: "http://127.0.0.1:1", env: API_URL}\nagent: {command: "true"}\nexperiments:\n${lines.join("")}`);
        return command(1000 / kilobytes, "check", "-f", "long.yaml");
      },
    },
    {
      title: "500 treated calls, KB of headers in each", usual: 6,
      cost: (kilobytes) =>
        gateway({ armed: treating() }, async ({ port }) => {
          const fields = Object.fromEntries(Array.from({ length: kilobytes * 10 }, (_, number) => [`x-field-${1000 + number}`, "v".repeat(84)]));
          for (let count = 0; count < 500; count++) await post(port, "{}", fields);
        }),
    },
    { title: "4 prompts with nothing armed, MB in each", usual: 5, streams: true, cost: prompts() },
    { title: "4 treated prompts, MB in each", usual: 5, streams: true, cost: prompts(treating()) },
    {
      title: "4 treated prompts over HTTP/2, MB in each", usual: 5, streams: true,
      cost: (megabytes) =>
        gateway({ armed: treating() }, async ({ port }) => {
          const session = http2.connect(`http://127.0.0.1:${port}`);
          const piece = Buffer.alloc(1e5, "some words ");
          for (let count = 0; count < 4; count++) {
            const stream = session.request({ ":method": "POST", ":path": "/chat/completions", "x-squall-task": "one" });
            for (let sent = 0; sent < megabytes * 10; sent++) await new Promise((resolve) => stream.write(piece, resolve));
            await finished(stream.end().resume());
          }
          session.destroy();
        }),
    },
    {
      title: "a treated stream, MB of events", usual: 5,
      cost(megabytes) {
        const event = `data: {"choices":[{"delta":{"content":"${"x".repeat(203)}"}}]}\n\n`;
        const model = http.createServer((_, reply) => reply.writeHead(200, { "content-type": "text/event-stream" }).end(Buffer.alloc(megabytes * 1e6, event)));
        return listening(model, (upstream) => gateway({ upstream, armed: treating() }, ({ port }) => post(port, "{}")));
      },
    },
    {
      title: "20 SETs and GETs through an armed gateway, MB in each Redis value", usual: 1,
      async cost(megabytes) {
        const upstream = await freePort();
        const server = await start(loadCores, ["redis-server", "--bind", "127.0.0.1", "--port", upstream, "--save", ""], upstream);
        const cost = await gateway({ upstream, protocol: "redis", armed: watching }, ({ port }) =>
          run(loadCores, ["redis-benchmark", "-p", port, "-t", "set,get", "-c", 1, "-n", 20, "-d", megabytes * 1e6, "-q"]));
        await server.stop();
        return cost;
      },
    },
    {
      title: "20 publishes through an armed gateway, MB in each AMQP message", usual: 1,
      cost(megabytes) {
        const bytes = amqpPublishes(20, megabytes * 1e6);
        const broker = net.createServer((socket) => socket.on("data", () => socket.bytesRead >= bytes.length && socket.end()));
        return listening(broker, (upstream) =>
          gateway({ upstream, protocol: "amqp", armed: watching }, ({ port }) =>
            once(net.connect(port, "127.0.0.1").resume().end(bytes), "close")));
      },
    },
    {
      title: "open streams, each on its own connection", usual: Math.floor(mostStreams / 1000) * 100,
      async cost(count) {
        let streams;
        const cost = await gateway({}, async (proxy) => (streams = await openStreams(proxy, count, "/stream/quiet")));
        await streams.stop();
        return cost;
      },
    },
    {
      title: "treated tasks open at once on the gateway, then judged", usual: 1000,
      async cost(tasks) {
        const proxy = await proxies.squall({ binary, upstream, armed: treating({ success: { call: "api POST /done" }, settle: "0s" }) });
        for (const path of ["/begin", "/done"])
          for (let first = 0; first < tasks; first += 100)
            await Promise.all(Array.from({ length: 100 }, (_, next) => post(proxy.port, "{}", { "x-squall-task": `task-${first + next}` }, path)));
        await judged(proxy);
        const cost = { cpu: proxy.cpu(), peak: proxy.peak() };
        await proxy.stop();
        return cost;
      },
    },
    { title: "`run`, tasks in a `load`", usual: 1000, cost: underLoad },
    {
      title: "`judge`, the history of that many tasks", usual: 1000,
      async cost(tasks) {
        if (!histories.has(tasks)) await underLoad(tasks);
        return command(1, "judge", histories.get(tasks));
      },
    },
  ];
}
