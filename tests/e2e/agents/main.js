// Usage: main.js SHAPE
// Runs ./agent.mjs, a function of a kit, on each task that arrives in that shape.
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { Dropped, Rejected, Requeued, connectRedis, makeKit } from "./kit.js";

const { default: agent } = await import(pathToFileURL("agent.mjs"));
const redis = process.env.JOBS_URL && (await connectRedis());

async function perform(bytes) {
  const kit = makeKit(bytes, redis);
  try {
    return { end: "done", id: kit.id, answer: (await agent(kit)) ?? `booked ${kit.id}` };
  } catch (error) {
    if (error instanceof Dropped) return { end: "dropped" };
    if (error instanceof Requeued) return { end: "requeued" };
    const words = error instanceof Rejected ? "rejected" : "gave up on";
    const answer = `${words} ${kit.id ?? "a task"}: ${error.message}`;
    console.error(answer);
    return { end: "failed", answer };
  }
}

function listen(handler) {
  http
    .createServer(async (request, response) => handler(await buffer(request), response))
    .listen(Number(process.env.PORT), "127.0.0.1");
}

async function popping(verb) {
  const receiver = await connectRedis();
  for (;;) {
    const [, message] = await receiver(verb, "tasks", 0);
    const { end, id } = await perform(Buffer.from(message));
    if (end === "done") await redis("RPUSH", "results", id);
    if (end === "failed") await redis("RPUSH", "tasks-dead", message);
    if (end === "requeued") await redis("RPUSH", "tasks", message);
  }
}

const shapes = {
  async process() {
    const { end, answer } = await perform(await buffer(process.stdin));
    if (end === "done") console.log(answer);
    process.exitCode = end === "failed" ? 1 : 0;
    if (redis) redis.client.disconnect();
  },

  service: () =>
    listen(async (bytes, response) => {
      const { end, answer } = await perform(bytes);
      response.writeHead(end === "done" ? 200 : 500).end(answer);
    }),

  accepting: () =>
    listen(async (bytes, response) => {
      response.writeHead(202).end();
      const { end, answer } = await perform(bytes);
      if (end === "done") console.log(answer);
    }),

  // A service that is a worker too.
  async consuming() {
    setTimeout(shapes.service, 500);
    await popping("BLPOP");
  },

  // A worker with a second source of work, which it begins to poll a little later.
  async twoSources() {
    popping("BLPOP");
    const [poller, command] = [await connectRedis(), JSON.parse(process.env.POLL)];
    for (;;) {
      await sleep(30);
      const [message] = [await poller(...command)].flat();
      if (message) await perform(Buffer.from(message));
    }
  },

  // A worker that asks for the next message while it works on the last.
  async concurrent() {
    const receiver = await connectRedis();
    for (;;) {
      const [, message] = await receiver("BLPOP", "tasks", 0);
      perform(Buffer.from(message)).then(({ id }) => redis("RPUSH", "results", id));
    }
  },

  blpop: () => popping("BLPOP"),
  brpop: () => popping("BRPOP"),

  async blmove() {
    for (;;) {
      const message = await redis("BLMOVE", "tasks", "taken", "LEFT", "RIGHT", 0);
      const { end } = await perform(Buffer.from(message));
      if (end === "failed") await redis("RPUSH", "tasks-dead", message);
      if (end === "requeued") await redis("LMOVE", "taken", "tasks", "RIGHT", "RIGHT");
      else if (end !== "dropped") await redis("LREM", "taken", 1, message);
    }
  },

  async stream() {
    await redis("XGROUP", "CREATE", "tasks", "workers", "$", "MKSTREAM").catch((error) => {
      if (!error.message.startsWith("BUSYGROUP")) throw error;
    });
    for (let from = ">"; ;) {
      const reply = await redis(
        ...["XREADGROUP", "GROUP", "workers", "one", "COUNT", 1, "BLOCK", 0, "STREAMS", "tasks"],
        from,
      );
      // RESP3 gives a map of streams, RESP2 a list of pairs.
      const [[entry, fields] = []] = reply.tasks ?? reply[0][1];
      from = ">";
      if (!fields) continue;
      const message = fields[fields.indexOf(process.env.FIELD ?? "data") + 1];
      const { end } = await perform(Buffer.from(message));
      if (end === "failed") await redis("XADD", "tasks-dead", "*", "data", message);
      if (end === "requeued") from = "0";
      else if (end !== "dropped") await redis("XACK", "tasks", "workers", entry);
    }
  },
};

await shapes[process.argv[2]]();
