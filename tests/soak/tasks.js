// The traffic that is checked: tasks of a few calls, each with a reply that is known beforehand.
import { eventsOf } from "./model-stream.js";
import { volunteer } from "./plan.js";

const patience = 60_000;

// Mostly small, sometimes several reads long, and now and then past what the gateway examines.
function sizeOf(dice) {
  if (dice.chance(0.002)) return dice.between(1e6, 6e6);
  return dice.chance(0.03) ? dice.between(50_000, 400_000) : dice.between(1, 2000);
}

const documentOf = ({ dice, key }) =>
  JSON.stringify({ version: 1, task: key, text: dice.text(sizeOf(dice)) });

function echo(dependency, version, more) {
  return (task) => {
    const { dice, clients, headers } = task;
    const body = documentOf(task);
    const path = dice.pick(["/echo", "/duplex"]);
    const request = { path, headers, body, chunked: dice.chance(0.3), ...more };
    return { dependency, wanted: body, send: () => clients[version](dependency, request) };
  };
}

function stream(version) {
  return ({ dice, clients, headers, key }) => {
    const words = Array.from({ length: dice.between(3, 12) }, () => `${dice.text(8)} `);
    const body = JSON.stringify({ task: key, stream: true, words });
    const request = { path: "/chat/completions", headers, body, keepAlive: true };
    const wanted = eventsOf(words).join("");
    return { dependency: "model", wanted, send: () => clients[version]("model", request) };
  };
}

const calls = {
  "HTTP/1.1, kept alive": echo("api", "http1", { keepAlive: true }),
  "HTTP/1.1, a connection each": echo("api", "http1", { keepAlive: false }),
  "HTTP/1.1 over TLS": echo("secure", "http1", { keepAlive: true }),
  "HTTP/2": echo("rpc", "http2"),
  "HTTP/2 over TLS": echo("secure", "http2"),
  "HTTP/2 to HTTP/1.1": echo("api", "http2"),
  "SSE over HTTP/1.1": stream("http1"),
  "SSE over HTTP/2": stream("http2"),
  Redis(task) {
    const [wanted, name] = [documentOf(task), task.dice.text(16)];
    return { dependency: "cache", wanted, send: (life) => task.clients.redis(life, name, wanted) };
  },
  AMQP(task) {
    const wanted = documentOf(task);
    return { dependency: "broker", wanted, send: () => task.clients.amqp(wanted) };
  },
};
export const kinds = Object.keys(calls);

async function troubleWith({ wanted, send }, life) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`no reply in ${patience / 1000} s`)), patience);
  });
  try {
    const got = await Promise.race([send(life), late]);
    return got === wanted ? null : `other bytes: ${got?.length} of them, for ${wanted.length}`;
  } catch (error) {
    return error.message;
  } finally {
    clearTimeout(timer);
  }
}

async function make(kind, call, { key, upstreams, tally }) {
  const upstream = upstreams[call.dependency];
  const { life } = upstream;
  const trouble = await troubleWith(call, life);
  if (life === null || upstream.life !== life) return tally.count("requests to a dying upstream");
  if (trouble) return tally.failures.push({ key, kind, trouble, at: new Date().toISOString() });
  tally.count(kind);
  tally.count("bytes", call.wanted.length);
}

/** Its first call is over HTTP, since only that can show `match` its headers. */
export async function runTask(world, dice, key, more = {}) {
  const headers = { ...(key && { "x-task": key }), authorization: "Bearer soak-token", ...more };
  const task = { ...world, dice, key, headers };
  const [usual] = kinds;
  for (const kind of [usual, dice.pick(kinds), dice.pick(kinds), dice.pick(kinds)])
    await make(kind, calls[kind](task), task);
  await make(usual, echo("api", "http1", { keepAlive: true, path: "/done" })(task), task);
}

/** One task after another: some with no key, some keyed, and the rest open to treatment. */
export async function work(world, dice, going) {
  while (going()) {
    const key = dice.chance(0.8) ? `task-${dice.text(16)}` : undefined;
    const volunteers = key && dice.chance(0.7);
    if (volunteers) world.tally.volunteers.add(key);
    await runTask(world, dice, key, volunteers ? volunteer : {});
    await dice.pause(100, 700);
  }
}
