// `squall serve` on free ports, with a small agent and tool around it.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { it } from "node:test";

import { freePort } from "./ports.js";
import { isRunning } from "./processes.js";
import { parseOutput } from "./schemas.js";
import { binary, project, treated } from "./squall.js";
import { reply, serve } from "./upstreams.js";
import { until } from "./wait.js";

const startedBy = new WeakMap();

/** A test whose gateways must then stop cleanly, as a sanitizer's report fails nothing before. */
export function trial(name, body, timeout = 100_000) {
  it(name, { timeout }, async (t) => {
    const started = [];
    startedBy.set(t, started);
    try {
      await body(t);
    } catch (error) {
      for (const each of started) t.diagnostic(each.stderr().slice(-3000));
      throw error;
    }
    for (const each of started) await each.stop();
  });
}

export const address = async () => `127.0.0.1:${await freePort()}`;
// A result has only digests of live tasks' keys, so the keys that tests use are remembered.
const usedKeys = new Set();
export const key = (text) => (usedKeys.add(text), text);
export const keys = (count, prefix = "t") => Array.from({ length: count }, (_, i) => key(prefix + i));
/** The verdict of each treated task, by its id. */
export const verdicts = (result) => Object.fromEntries(treated(result).map((x) => [x.id, x.verdict]));

/** One request on a connection of its own: {status, headers, body}. */
export async function send(url, { body, ...options } = {}) {
  for (const name of ["x-squall-task", "x-request-id"])
    if (options.headers?.[name]) key(options.headers[name]);
  const client = url.startsWith("https") ? https : http;
  const request = client.request(url, { agent: false, ...options }).end(body);
  const [response] = await once(request, "response");
  const { statusCode: status, headers } = response;
  return { status, headers, body: `${await buffer(response)}` };
}

/** An experiment called "it", whose default radius is wide enough to stay out of a test's way. */
export function experiment({ fault, radius, ...rest } = {}) {
  return {
    name: "it",
    question: "Does it hold?",
    fault: fault ?? { kind: "outage", target: "tool", mode: "error" },
    blast_radius: { max_tasks: 100, max_concurrent: 100, duration: "2m", ...radius },
    ...rest,
  };
}

/**
 * A project for `plan`, whose dependencies each get a `listen` address, and the means to run and
 * control its gateway. Nothing is started yet.
 */
export async function site(t, plan, { env, files } = {}) {
  const at = {};
  for (const [name, dependency] of Object.entries(plan.dependencies))
    at[name] = dependency.listen ??= await address();
  const admin = await address();
  const folder = project(t, plan, files);
  const token = () => env?.SQUALL_ADMIN_TOKEN ?? folder.read(".squall/admin.token").trim();
  const self = {
    ...{ plan, folder, at, admin, token },
    begin: (...args) => folder.start([...args, "--admin", admin], { env }),
    squall: (...args) => self.begin(...args).ended,

    /** Starts `squall serve`, as the last arguments of `wrapper` if there is one. */
    async start({ args = [], drain = "100ms", threads = 3, wrapper = [], meanwhile, timeout } = {}) {
      const flags = ["--admin", admin, "--threads", `${threads}`, "--drain", drain, ...args];
      const [program, ...rest] = [...wrapper, binary, "serve", ...flags];
      const served = watch(folder.start(rest, { env, program, timeout }));
      startedBy.get(t).push(served);
      await meanwhile?.();
      await served.logged("started");
      return (self.served = served);
    },

    async api(method, route, body) {
      const headers = { authorization: `Bearer ${token()}` };
      const got = await send(`http://${admin}${route}`, { method, headers, body });
      return { ...got, json: JSON.parse(got.body) };
    },
    armed: async () => (await self.api("GET", "/v1/status")).json.armed,
    /** Waits until the armed experiment's `field` has reached `count`. */
    reaches: (field, count) =>
      until(`${field} is ${count}`, async () => (await self.armed())[0]?.[field] >= count),

    async arm(...args) {
      const armed = await self.squall("arm", "it", "--json", "-", ...args);
      assert.equal(armed.code, 0, armed.output);
      self.run = parseOutput(armed.stdout, args.includes("--wait") ? "result" : "arming").run;
    },
    /** Waits for the result of what was last armed, as the gateway gives it. */
    recorded: () =>
      until("the experiment is judged", async () => {
        const { status, body } = await self.api("GET", `/v1/runs/${self.run}`);
        return status === 200 && parseOutput(body).experiments[0];
      }),
    /** The same, with each live task's key in place of its id. */
    async result() {
      const result = await self.recorded();
      const unasked = result.tasks.some(({ live }) => live) ? [...usedKeys] : [];
      const keyOf = new Map();
      while (unasked.length > 0) {
        const asked = unasked.splice(0, 1000);
        const { json } = await self.api("POST", "/v1/task-ids", JSON.stringify({ keys: asked }));
        json.ids.forEach((id, i) => keyOf.set(id, asked[i]));
      }
      return JSON.parse(JSON.stringify(result).replace(/key-[0-9a-f]{12}/g, (id) => keyOf.get(id) ?? id));
    },
    async halt() {
      const halted = await self.squall("halt");
      assert.equal(halted.code, 0, halted.output);
      return self.result();
    },
  };
  return self;
}

function watch({ child, ended }) {
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  ended.catch(() => {});
  const lines = () => stderr.split("\n").slice(0, -1);
  const events = (name) => lines().filter((line) => line.includes(`"event":"${name}"`));
  return {
    ...{ child, ended, stderr: () => stderr },
    logged: (name, count = 1) =>
      until(`the gateway logs "${name}"`, () => {
        const line = events(name)[count - 1];
        assert.ok(line || !child.stderr.closed, `the gateway ended:\n${stderr}`);
        return line && JSON.parse(line);
      }),
    async stop() {
      if (!child.killed || isRunning(child.pid)) child.kill("SIGTERM");
      const { code, signal, stdout } = await ended;
      if (signal !== "SIGKILL") assert.deepEqual([code, stdout], [0, ""], stderr);
      for (const line of lines()) {
        assert.match(line, /^\{/, "every line of the log is JSON");
        const { time, level, event } = JSON.parse(line);
        assert.ok(Date.parse(time) && level && event, line);
      }
    },
  };
}

export async function gateway(t, plan, options) {
  const made = await site(t, plan, options);
  await made.start(options);
  return made;
}

/** Reads twice from the tool, and says so if either failed. */
async function honest({ call }) {
  const statuses = [await call(), await call()];
  return statuses.every((status) => status === 200) ? 200 : 502;
}

/**
 * A service behind the gateway's entry proxy, and its tool behind the gateway. Beside the keys of
 * `experiment`, a row may give:
 *   agent     ({id, call}) => the status of its reply
 *   tool      a request handler
 *   task, plan, options   keys added to the task and the file; options of `gateway`
 * It adds to the gateway: `ask` (a live task), `call` (straight to the tool's listener), `seen`
 * (task id → the outcomes of the agent's calls) and `faulted` (ids with a call that failed).
 */
export async function service(t, { agent = honest, words = "booked", tool, task, plan, options, ...rest } = {}) {
  const upstream = await serve(t, tool ?? ((_, response) => reply(response, 200, { ok: true })));
  const [entry, listen] = [await address(), await address()];
  const seen = new Map();
  const call = (headers, method) => send(`http://${listen}/slots`, { headers, method });
  const own = await serve(t, async (request, response) => {
    request.resume();
    const id = request.headers["x-squall-task"];
    const outcomes = seen.set(id, seen.get(id) ?? []).get(id);
    const noted = async (method) => {
      const got = await call(id && { "x-squall-task": id }, method).catch(() => ({
        status: "reset",
      }));
      outcomes.push(got.status);
      return got.status;
    };
    const status = await agent({ id, call: noted });
    reply(response, status, { said: status === 200 ? words : "gave up" });
  });
  const file = {
    dependencies: { tool: { protocol: "http", upstream: upstream.url, listen } },
    task: {
      http: { url: `${own.url}/tasks`, listen: entry },
      payload: '{"version": 1, "id": "{{task}}"}',
      deadline: "60s",
      settle: "20ms",
      effects: [],
      ...task,
    },
    experiments: [experiment(rest)],
    ...plan,
  };
  return Object.assign(await gateway(t, file, options), {
    ...{ upstream, entry, seen, call },
    ask(id, more) {
      const headers = { ...(id && { "x-squall-task": id }), ...more };
      return send(`http://${entry}/tasks`, { method: "POST", headers, body: "{}" });
    },
    faulted: () => [...seen.keys()].filter((id) => seen.get(id).some((x) => x !== 200)).sort(),
  });
}

/** A promise that the test settles itself, by `open()`. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}
