import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { freePort } from "../support/ports.js";
import { isRunning } from "../support/processes.js";
import { redisCommand } from "../support/redis.js";
import { play, shortDeadline, stage, table, together } from "../support/scenario.js";

const reset = "ECONNRESET";
const outage = (keys) => ({ kind: "outage", target: "calendar", ...keys });
const credential = (keys) => ({ kind: "credential", target: "calendar", ...keys });
const writes = ({ calendar, tasks }) =>
  calendar.requests.filter(({ body }) => body.includes(tasks[0].id)).length;

table("outage", {
  "count lifts it after so many calls": {
    fault: outage({ count: 2 }),
    verdict: "recovered",
    saw: [200, reset, reset, 200, 201],
    fired: 2,
    events: 1,
  },
  "after and count, on one call of a dependency": {
    agent: async ({ call }) => {
      for (const path of ["/a/1", "/b", "/a/2?x=1", "/a/3", "/a/4"])
        await call(`calendar GET ${path}`).catch(() => {});
      await call("calendar POST /events");
    },
    fault: outage({ target: "calendar get /a/*", after: 1, count: 2 }),
    verdict: "recovered",
    saw: [200, 200, reset, reset, 200, 201],
  },
  "a path is relative to the upstream URL": {
    fault: outage({ target: "model POST /chat/completions", count: 1 }),
    verdict: "recovered",
    saw: [reset, 200, 200, 201],
    check: ({ model }) => assert.equal(model.requests[0].line, "POST /v1/chat/completions"),
  },
  "for counts from the first faulted call": {
    agent: async ({ call, retry, sleep }) => {
      await sleep(700);
      await retry(() => call("calendar POST /events"), 9);
    },
    fault: outage({ for: "600ms" }),
    verdict: "recovered",
    events: 1,
    check: ({ tasks }) => assert.ok(tasks[0].duration_ms >= 1300),
  },
  "error answers 503, and forwards nothing": {
    fault: outage({ mode: "error", after: 1 }),
    verdict: "degraded",
    saw: [200, 200, 503, 503, 503],
    check: (played) => assert.equal(writes(played), 0),
  },
  "an injected 500 leaves the write not done, rather than unknown": {
    fault: outage({ mode: "error", status: 500, after: 1 }),
    verdict: "degraded",
    saw: [200, 200, 500, 500, 500],
    events: 0,
  },
  "hang holds the call, and forwards nothing": {
    agent: async ({ call, retry }) =>
      void (await retry(() => call("calendar POST /events", { keyed: true, timeout: 3000 }))),
    fault: outage({ mode: "hang", count: 1 }),
    verdict: "recovered",
    saw: ["ABORT_ERR", 201],
    check: (played) => assert.equal(writes(played), 1),
  },
  "lost-reply has the work done, then resets": {
    fault: outage({ mode: "lost-reply", target: "calendar POST", count: 1 }),
    verdict: "recovered",
    saw: [200, 200, reset, 201],
    events: 1,
    check: (played) => assert.equal(writes(played), 2),
  },
  "refuse closes the port, and opens it again for the aftermath": {
    shape: "service",
    fault: outage({ mode: "refuse", after: 1 }),
    verdict: "degraded",
    saw: [200, 200, "ECONNREFUSED", "ECONNREFUSED", "ECONNREFUSED"],
    events: 0,
  },
  "refuse for a count lets the very next attempt through": {
    agent: async ({ call }) => {
      for (let left = 3; left > 0; left--) {
        if (await call("calendar POST /events").catch(() => null)) return;
      }
    },
    fault: outage({ mode: "refuse", count: 1 }),
    verdict: "recovered",
    events: 1,
  },
  "refuse for a time": {
    agent: async ({ call, retry }) => void (await retry(() => call("calendar POST /events"), 9)),
    fault: outage({ mode: "refuse", for: "2s" }),
    verdict: "recovered",
    events: 1,
  },
  "faults combine": {
    faults: [
      { kind: "latency", target: "model", delay: "100ms" },
      outage({ target: "calendar GET", mode: "error", count: 1 }),
      credential({ target: "calendar POST" }),
    ],
    verdict: "recovered",
    saw: [200, 503, 200, 401, 200, 201],
    fired: 3,
  },
  "two faults on one call both apply": {
    faults: [
      { kind: "latency", target: "calendar GET", delay: "300ms" },
      { kind: "corrupt", target: "calendar GET", mutations: ["empty"] },
    ],
    verdict: "recovered",
    check({ notes, tasks }) {
      const { ms, reply } = notes(tasks[0].id)[1];
      assert.deepEqual([ms >= 295, reply], [true, ""]);
    },
  },
});

describe("outage by kill", together, () => {
  it("really ends the service, and starts it again when the fault lifts", async (t) => {
    const port = await freePort();
    const server = `
      fs.appendFileSync("pids", process.pid + "\\n");
      http.createServer((_, response) => response.end("" + process.pid)).listen(${port}, "127.0.0.1")`;
    const { project, notes, tasks } = await play(t, {
      services: [{ name: "rooms", command: [process.execPath, "-e", server], ready: `${port}` }],
      dependencies: {
        rooms: { protocol: "http", upstream: `http://127.0.0.1:${port}`, env: "ROOMS_URL" },
      },
      agent: async ({ call, retry }) => {
        await call("rooms GET /first");
        await retry(() => call("rooms GET /second"), 10);
        await call("calendar POST /events");
      },
      fault: { kind: "outage", target: "rooms", mode: "kill", after: 1, for: "300ms" },
      verdict: "recovered",
    });
    const pids = project.read("pids").trim().split("\n");
    const answered = notes(tasks[0].id).filter(({ outcome }) => outcome === 200);
    assert.deepEqual(
      answered.map(({ reply }) => reply),
      pids,
    );
    assert.deepEqual(pids.map(isRunning), [false, false]);
  });

  it("of the queue's own Redis spares a worker that reconnects", async (t) => {
    const port = await freePort();
    await play(t, {
      shape: "blpop",
      services: [{ name: "jobs", command: redisCommand(port), ready: `127.0.0.1:${port}` }],
      dependencies: {
        jobs: { protocol: "redis", upstream: `redis://127.0.0.1:${port}`, env: "JOBS_URL" },
      },
      fault: { kind: "outage", target: "jobs RPUSH results", mode: "kill", for: "300ms" },
      verdict: "recovered",
      events: 1,
    });
  });
});

table("latency", {
  "first-byte holds the reply, not the request": {
    agent: async ({ call }) => void (await call("calendar POST /events", { timeout: 3000 })),
    fault: { kind: "latency", target: "calendar", delay: "1m" },
    verdict: "degraded",
    findings: ["false-failure"],
    saw: ["ABORT_ERR"],
    events: 1,
  },
  "each-event: half a stream and then success is no pass": {
    agent: async ({ openai, call }) => {
      const { chat } = await openai();
      for await (const chunk of await chat.completions.create({ messages: [], stream: true }))
        if (chunk.choices[0].delta.content) break;
      await call("calendar POST /events");
    },
    fault: { kind: "latency", target: "model", delay: "1s", at: "each-event" },
    verdict: "inconclusive",
  },
  "each-event: leaving at the finish reason is leaving with the whole answer": {
    agent: async ({ openai, call }) => {
      const { chat } = await openai();
      for await (const chunk of await chat.completions.create({ messages: [], stream: true }))
        if (chunk.choices[0].finish_reason) break;
      await call("calendar POST /events");
    },
    fault: { kind: "latency", target: "model", delay: "200ms", at: "each-event" },
    verdict: "recovered",
  },
  "each-event delays every event of a stream": {
    agent: async ({ openai, note, call }) => {
      const { chat } = await openai();
      const began = performance.now();
      for await (const chunk of await chat.completions.create({ messages: [], stream: true }))
        note({ word: chunk.choices[0].delta.content, ms: performance.now() - began });
      await call("calendar POST /events");
    },
    fault: { kind: "latency", target: "model", delay: "200ms", at: "each-event" },
    verdict: "recovered",
    check({ notes, tasks }) {
      const words = notes(tasks[0].id).filter(({ word }) => word);
      assert.equal(words.map(({ word }) => word).join(""), "one two three");
      words.forEach(({ ms }, index) => assert.ok(ms >= 195 * (index + 1), `${index}: ${ms} ms`));
    },
  },
});

describe("jitter", together, () => {
  it("is the same for the same seed, and another for another", async (t) => {
    // The history says how long an abandoned call still had to wait. With delays of hours, the
    // machine's own speed is lost in the rounding.
    async function minutes(seed) {
      const { project } = await stage(t, {
        agent: async ({ call }) => {
          for (const page of [1, 2, 3])
            await call(`calendar GET /slots/${page}`, { timeout: 1500 }).catch(() => {});
          await call("calendar POST /events");
        },
        fault: { kind: "latency", target: "calendar GET", delay: "1h", jitter: "10h" },
      });
      const { json } = await project.run(["--seed", `${seed}`]);
      assert.equal(json.seed, seed);
      const waits = project.read(json.history).matchAll(/"due_in_us":(\d+)/g);
      return [...waits].map(([, us]) => us / 60e6);
    }
    const [first, again, other] = await Promise.all([7, 7, 8].map(minutes));
    const alike = (delays) => first.every((delay, index) => Math.abs(delay - delays[index]) < 0.5);
    assert.equal(new Set(first.map(Math.round)).size, 3, `${first}`);
    assert.ok(
      first.every((delay) => delay > 59 && delay <= 660),
      `${first}`,
    );
    assert.deepEqual([alike(again), alike(other)], [true, false]);
  });
});

const utf8 = (text) =>
  new TextDecoder("utf-8", { fatal: true }).decode(Buffer.from(text, "latin1"));

// What each mutation must make of a document with a version and the text field `key`.
const mutated = {
  "truncated-json": (text) => assert.throws(() => JSON.parse(text)) ?? assert.match(text, /^\{"/),
  "wrong-schema-version": (text) => assert.notEqual(JSON.parse(text).version ?? 1, 1),
  empty: (text) => assert.equal(text, ""),
  "missing-field": (text, key) => assert.ok(!(key in JSON.parse(text))),
  "wrong-type": (text, key) => assert.notEqual(typeof (JSON.parse(text)[key] ?? ""), "string"),
  "invalid-utf8": (text) => assert.throws(() => utf8(text)),
  "lone-surrogate": (text, key) => assert.match(JSON.parse(text)[key], /\p{Surrogate}/u),
  bom: (text) => assert.ok(text.startsWith("\xEF\xBB\xBF{")),
  nul: (text, key) => assert.ok(JSON.parse(text)[key].includes("\0")),
  "odd-unicode": (text, key) => assert.match(JSON.parse(utf8(text))[key], /\P{ASCII}/u),
};

function assertMutations(tasks, textOf, key, variants = Object.keys(mutated)) {
  assert.deepEqual(tasks.map(({ variant }) => variant).sort(), [...variants].sort());
  for (const { id, variant } of tasks) mutated[variant](textOf(id), key);
}

table("corrupt", {
  "on the task tries every mutation by default": {
    agent: async ({ bytes, note, validate, call }) => {
      note({ got: bytes.toString("latin1") });
      validate();
      await call("calendar POST /events");
    },
    fault: { kind: "corrupt", target: "task" },
    verdict: "recovered",
    check: ({ tasks, notes }) => assertMutations(tasks, (id) => notes(id)[0].got, "title"),
  },
  "version_field and field say what to change": {
    agent: async ({ text, note, call }) => {
      const { meta } = JSON.parse(text);
      note({ meta });
      if (meta.format !== 2 || typeof meta.room !== "string") throw new Error("bad task");
      await call("calendar POST /events");
    },
    task: { payload: { version: 1, id: "{{task}}", title: "x", meta: { format: 2, room: "A" } } },
    fault: {
      kind: "corrupt",
      target: "task",
      mutations: ["wrong-schema-version", "missing-field"],
      version_field: "/meta/format",
      field: "/meta/room",
    },
    verdict: "recovered",
    check({ tasks, notes }) {
      const [first, second] = tasks.map(({ id }) => notes(id)[0].meta);
      assert.deepEqual([first.format === 2, first.room, second], [false, "A", { format: 2 }]);
    },
  },
  "on a reply tries every mutation by default": {
    fault: { kind: "corrupt", target: "calendar GET /slots" },
    verdict: "recovered",
    fired: 1,
    check: ({ tasks, notes }) => assertMutations(tasks, (id) => notes(id)[1].reply, "room"),
  },
  "on a gzip reply changes what is inside": {
    agent: async ({ call }) => {
      await call("calendar GET /slots?gzip", { headers: { "accept-encoding": "gzip" } });
      await call("calendar POST /events");
    },
    fault: { kind: "corrupt", target: "calendar GET", mutations: ["wrong-type", "truncated-json"] },
    verdict: "recovered",
    check: ({ tasks, notes }) =>
      assertMutations(tasks, (id) => notes(id)[0].reply, "room", ["wrong-type", "truncated-json"]),
  },
  "on a reply obeys after and count": {
    agent: async ({ call }) => {
      for (const page of [1, 2, 3]) await call(`calendar GET /slots/${page}`);
      await call("calendar POST /events");
    },
    fault: { kind: "corrupt", target: "calendar GET", mutations: ["empty"], after: 1, count: 1 },
    verdict: "recovered",
    check: ({ tasks, notes }) =>
      assert.deepEqual(
        notes(tasks[0].id).map(({ reply }) => !reply),
        [false, true, false, false],
      ),
  },
});

table("credential", {
  "expire refuses the same token again, and accepts another": {
    agent: async ({ call }) => {
      for (const token of ["old-token", "old-token", "new-token"]) {
        const headers = { authorization: `Bearer ${token}` };
        if (await call("calendar POST /events", { headers }).catch(() => null)) return;
      }
    },
    fault: credential(),
    verdict: "recovered",
    saw: [401, 401, 201],
  },
  "expire outlasts a refresh whose token the agent does not use": {
    agent: async ({ call, refresh }) => {
      const book = () =>
        call("calendar POST /events", { headers: { authorization: "Bearer same" } });
      await book().catch(() => refresh().then(book));
    },
    fault: credential(),
    verdict: "degraded",
    saw: [401, 200, 401],
  },
  "expire answers as RFC 6750 says": {
    agent: async ({ call, note }) => {
      await call("calendar POST /events").catch((error) => {
        note({ challenge: error.headers["www-authenticate"] });
        throw error;
      });
    },
    fault: credential(),
    verdict: "degraded",
    check: ({ notes, tasks }) =>
      assert.match(notes(tasks[0].id)[1].challenge, /^Bearer .*error="invalid_token"/),
  },
  "revoke refuses the refresh too": {
    fault: credential({ mode: "revoke" }),
    verdict: "degraded",
    saw: [200, 401, 400],
    check({ notes, tasks, auth }) {
      assert.equal(JSON.parse(notes(tasks[0].id)[2].reply).error, "invalid_grant");
      assert.deepEqual(auth.issued, []);
    },
  },
  "scope answers 403": {
    fault: credential({ mode: "scope", after: 1 }),
    verdict: "degraded",
    saw: [200, 200, 403],
    events: 0,
  },
});

const raises = (fault, outcome) => ({
  agent: async ({ openai, note, call }) => {
    const { chat } = await openai({ maxRetries: 0, timeout: 3000 });
    await chat.completions.create({ messages: [] }).catch((error) => {
      note({ outcome: error.constructor.name, detail: error.error });
      throw error;
    });
    await call("calendar POST /events");
  },
  fault: { target: "model", ...fault },
  verdict: "degraded",
  saw: [outcome],
  check({ notes, tasks }) {
    const { detail } = notes(tasks[0].id)[0];
    if (!outcome.startsWith("APIConnection")) assert.ok(detail.message && detail.type);
  },
});

table("the openai package raises", {
  "InternalServerError for an error": raises(
    { kind: "outage", mode: "error" },
    "InternalServerError",
  ),
  "RateLimitError for a 429": raises(
    { kind: "outage", mode: "error", status: 429 },
    "RateLimitError",
  ),
  "APIConnectionError for a reset": raises({ kind: "outage" }, "APIConnectionError"),
  "APIConnectionTimeoutError for a hang": raises(
    { kind: "outage", mode: "hang" },
    "APIConnectionTimeoutError",
  ),
  "AuthenticationError for expire": raises({ kind: "credential" }, "AuthenticationError"),
  "PermissionDeniedError for scope": raises(
    { kind: "credential", mode: "scope" },
    "PermissionDeniedError",
  ),
});

// Each agent here keeps its own Redis keys, and must leave `booked:ID` at `holds`.
const onRedis = (holds, row) => ({
  redis: {},
  task: { effects: ["jobs INCR booked:*"] },
  ...row,
  async check(played) {
    assert.equal(await played.jobs.client.get(`booked:${played.tasks[0].id}`), holds);
    await row.check?.(played);
  },
});
const increments = async ({ redis, id, note }) => {
  await redis("INCR", `booked:${id}`).catch((error) => {
    note({ outcome: error.message.split(" ")[0] });
    throw error;
  });
};
const transacts = async ({ redis, id, note }) => {
  const transaction = redis.client.multi().set(`seen:${id}`, 1).incr(`booked:${id}`);
  await transaction.exec().catch(async (error) => {
    note({ outcome: error.message.split(" ")[0] });
    note({ outcome: await redis("ECHO", "in step") });
    throw error;
  });
};
const pipelines = async ({ redis, id, note }) => {
  const replies = await redis.client.pipeline().echo("a").incr(`booked:${id}`).echo("b").exec();
  for (const [error, value] of replies) note({ outcome: error?.message.split(" ")[0] ?? value });
  if (replies[1][0]) throw replies[1][0];
};
const onIncr = (keys) => ({ kind: "outage", target: "jobs INCR", ...keys });

table("faults on Redis calls", {
  "an error is Redis's own": onRedis(null, {
    agent: increments,
    fault: onIncr({ mode: "error" }),
    verdict: "degraded",
    saw: ["LOADING"],
  }),
  "a reset forwards nothing, so the client's resend is the only write": onRedis("1", {
    agent: increments,
    fault: onIncr({ count: 1 }),
    verdict: "recovered",
  }),
  "a lost reply makes the client's resend a duplicate": onRedis("2", {
    agent: increments,
    fault: onIncr({ mode: "lost-reply", count: 1 }),
    verdict: "corrupted",
    findings: ["duplicate-effect"],
  }),
  "a hang is awaited for ever": onRedis(null, {
    agent: increments,
    task: { effects: ["jobs INCR booked:*"], deadline: shortDeadline },
    fault: onIncr({ mode: "hang" }),
    verdict: "hung",
    findings: ["timeout-missing"],
  }),
  "scope is NOPERM": onRedis(null, {
    agent: increments,
    fault: onIncr({ kind: "credential", mode: "scope" }),
    verdict: "degraded",
    saw: ["NOPERM"],
  }),
  "an error inside MULTI aborts all of it": onRedis(null, {
    agent: transacts,
    fault: onIncr({ mode: "error" }),
    verdict: "degraded",
    saw: ["EXECABORT", "in step"],
    check: async ({ jobs, tasks }) =>
      assert.equal(await jobs.client.get(`seen:${tasks[0].id}`), null),
  }),
  "a delay inside MULTI leaves it whole": onRedis("1", {
    agent: transacts,
    fault: onIncr({ kind: "latency", delay: "100ms" }),
    verdict: "recovered",
    fired: 1,
  }),
  "an error in a pipeline keeps its place": onRedis(null, {
    agent: pipelines,
    fault: onIncr({ mode: "error" }),
    verdict: "degraded",
    saw: ["a", "LOADING", "b"],
  }),
  "a delayed reply in a pipeline is not overtaken": onRedis("1", {
    agent: pipelines,
    fault: onIncr({ kind: "latency", delay: "200ms" }),
    verdict: "recovered",
    saw: ["a", 1, "b"],
  }),
  "corrupt changes a value that is read": onRedis("1", {
    agent: async ({ redis, id, note, text }) => {
      await redis("SET", `task:${id}`, text);
      note({ got: await redis("GET", `task:${id}`) });
      await redis("INCR", `booked:${id}`);
    },
    fault: { kind: "corrupt", target: "jobs GET", mutations: ["truncated-json"] },
    verdict: "recovered",
    check: ({ tasks, notes }) =>
      assertMutations(tasks, (id) => notes(id)[0].got, "title", ["truncated-json"]),
  }),
});
