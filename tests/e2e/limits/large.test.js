// What is large, but real: a prompt of 50 MB, and Redis values of several.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import net from "node:net";
import { text } from "node:stream/consumers";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import Redis from "ioredis";

import { experiment, gateway, send, trial } from "../support/gateway.js";
import { ask, connect, serve2 } from "../support/http2.js";
import { peakMemory } from "../support/processes.js";
import { redis } from "../support/redis.js";
import { play } from "../support/scenario.js";
import { serve } from "../support/upstreams.js";

const pair = { concurrency: 2 };
const everyone = { percent: 100, allow: ["live-writes"] };
const digest = (bytes) => createHash("sha1").update(bytes).digest("hex");

/** No stretch of it repeats within 100 KB, so a piece that is out of place changes its digest. */
function promptOf(before, after) {
  const words = Array.from({ length: 20_011 }, (_, number) => `w${number}`).join(" ");
  const ends = [`{${before}"messages": [{"role": "user", "content": "`, `"}]${after}}`];
  return Buffer.concat([Buffer.from(ends[0]), Buffer.alloc(50e6, words), Buffer.from(ends[1])]);
}

/** A model whose answer is the digest of its prompt. It keeps those of the whole ones in `got`. */
async function digester(t, version) {
  const got = [];
  const read = (request, answer) => {
    const hash = createHash("sha1");
    request.on("data", (bytes) => hash.update(bytes)).on("error", () => {});
    request.on("end", () => {
      if (request.aborted) return;
      const content = hash.digest("hex");
      got.push(content);
      const choices = [{ message: { role: "assistant", content }, finish_reason: "stop" }];
      answer(JSON.stringify({ choices }));
    });
  };
  const { url } = await (version === "HTTP/2"
    ? serve2(t, (stream) => read(stream, (body) => (stream.respond(), stream.end(body))))
    : serve(t, (request, response) => read(request, (body) => response.end(body))));
  return { url, got };
}

/** A gateway in front of a model, whose tasks end at a call that these tests seldom make. */
const modelGateway = (t, upstream, fault, { task, ...options } = {}) =>
  gateway(
    t,
    {
      dependencies: { model: { protocol: "openai", upstream } },
      task: { success: { call: "model GET /done" }, deadline: "1m", settle: "20ms", ...task },
      experiments: [experiment({ fault, radius: everyone })],
    },
    options,
  );

describe("a prompt of 50 MB, on the gateway,", pair, () => {
  const path = "/chat/completions";
  const outage = (mode) => ({ kind: "outage", target: "model POST", mode, count: 1 });
  for (const version of ["HTTP/1.1", "HTTP/2"]) {
    const post = (t, g, body, headers) =>
      version === "HTTP/2"
        ? ask(connect(t, `http://${g.at.model}`), path, { body, ...headers })
        : send(`http://${g.at.model}${path}`, { method: "POST", body, headers });
    const assertWhole = ({ body: answer }, body) =>
      assert.equal(JSON.parse(answer).choices[0].message.content, digest(body));

    trial(`passes whole and is never held, armed or not, over ${version}`, async (t) => {
      const model = await digester(t, version);
      const g = await modelGateway(t, model.url, outage("error"), {
        task: { key: { json: "/user" } },
        // ASan would otherwise keep 256 MiB of freed memory.
        env: { ASAN_OPTIONS: "quarantine_size_mb=1" },
      });
      const [early, late] = [promptOf('"user": "a", ', ""), promptOf("", ', "user": "b"')];
      const before = peakMemory(g.served.child.pid);
      const older = promptOf('"user": "begun-before", ', "");
      assertWhole(await post(t, g, older), older);
      await g.arm();
      // A key so late is not looked for, and so its call is nobody's.
      assertWhole(await post(t, g, late), late);
      assert.equal((await post(t, g, early)).status, 503);
      assertWhole(await post(t, g, early), early);
      assert.equal(model.got.length, 3);
      const growth = peakMemory(g.served.child.pid) - before;
      assert.ok(growth < 40, `it grew by ${growth} MiB`);
    });

    trial(`is held by a hang, and let through by a halt, over ${version}`, async (t) => {
      const model = await digester(t, version);
      const g = await modelGateway(t, model.url, outage("hang"));
      const body = promptOf("", "");
      await g.arm();
      const answered = post(t, g, body, { "x-squall-task": "in" });
      await g.reaches("faults_fired", 1);
      assert.deepEqual(model.got, []);
      await g.squall("halt");
      assertWhole(await answered, body);
    });
  }

  trial("gets its injected error, though it is sent slowly and before anything is read", async (t) => {
    const g = await modelGateway(t, (await digester(t)).url, outage("error"));
    await g.arm();
    const [host, port] = g.at.model.split(":");
    const socket = net.connect({ host, port, allowHalfOpen: true }).on("error", () => {});
    t.after(() => socket.destroy());
    const write = (bytes) => new Promise((resolve) => socket.write(bytes, resolve));
    await write(`POST ${path} HTTP/1.1\r\nx-squall-task: in\r\nContent-Length: ${50e6}\r\n\r\n`);
    for (let piece = 0; piece < 10; piece++) {
      assert.ifError(await write(Buffer.alloc(5e6)));
      await sleep(450);
    }
    assert.match(await text(socket), /^HTTP\/1.1 503 /);
  });
});

/** Asks ATTEMPTS times, with its task's id at the very end, and prints the answer. */
const asker = `async ({ id, call }) => {
  const { VERSION, CHUNKED, ATTEMPTS = 2, PATIENCE, LARGE_URL } = process.env;
  const { createHash } = await import("node:crypto");
  const { connect } = await import("node:http2");
  const body = (${promptOf})("", ', "user": "' + id + '"');
  const overHttp1 = async () => {
    const headers = { "x-task": "", ...(CHUNKED && { "transfer-encoding": "chunked" }) };
    const timeout = PATIENCE && Number(PATIENCE);
    return (await call("large POST /chat/completions", { body, headers, timeout })).bytes;
  };
  const overHttp2 = async () => {
    const session = connect(LARGE_URL, { maxSessionMemory: 500 });
    const fields = { ":method": "POST", ":path": "/chat/completions" };
    const stream = session.request(fields, { signal: PATIENCE && AbortSignal.timeout(Number(PATIENCE)) });
    let answer = "";
    stream.on("data", (part) => (answer += part)).on("error", () => {}).end(body);
    await new Promise((resolve) => stream.on("close", resolve));
    session.destroy();
    return answer;
  };
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const answer = await (VERSION === "HTTP/2" ? overHttp2() : overHttp1()).catch(() => "");
    if (answer.includes(createHash("sha1").update(body).digest("hex")))
      return void (await call("calendar POST /events"));
  }
  throw new Error("the model did not get the prompt");
}`;

describe("a prompt of 50 MB, in `squall run`,", pair, () => {
  const outage = (mode, count) => ({ kind: "outage", target: "large", mode, count });
  const storm = { task: { max_attempts: 2 }, verdict: "degraded", findings: ["retry-over-budget"] };
  const rows = {
    "gets an error": { fault: outage("error", 1), whole: 2 },
    "gets an error over HTTP/2": { fault: outage("error", 1), env: { VERSION: "HTTP/2" }, whole: 2 },
    "loses its reply": { fault: outage("lost-reply", 1), whole: 3 },
    "has its answer changed": {
      fault: { kind: "model", target: "large", mode: "empty", count: 1 },
      env: { VERSION: "HTTP/2" },
      whole: 3,
    },
    "is seen to be given up during a hang": {
      fault: outage("hang", 1),
      env: { PATIENCE: "5000" },
      check({ project, run }) {
        assert.match(project.read(run.json.history), /"abandoned"/);
      },
      whole: 2,
    },
    "is known again when it is retried in chunks": {
      ...storm,
      fault: outage("reset"),
      env: { CHUNKED: "yes", ATTEMPTS: "4" },
      fired: 4,
      whole: 1,
    },
  };
  for (const [name, { whole, ...row }] of Object.entries(rows)) {
    it(name, async (t) => {
      const model = await digester(t, row.env?.VERSION);
      const large = { protocol: "openai", upstream: model.url, env: "LARGE_URL" };
      const task = { aftermath: false, ...row.task };
      await play(t, { agent: asker, dependencies: { large }, verdict: "recovered", fired: 1, ...row, task });
      assert.equal(model.got.length, whole);
    });
  }
});

describe("a Redis value past what is examined", pair, () => {
  for (const [mode, stored] of [["error", 0], ["reset", 0], ["lost-reply", 1]]) {
    it(`meets an outage in mode ${mode} as a small one does`, (t) =>
      play(t, {
        redis: {},
        agent: async ({ id, redis, call }) => {
          const value = Buffer.alloc(6e6, id);
          const push = () => redis("RPUSH", `large-${id}`, value);
          await push().catch(push);
          if ((await redis("LINDEX", `large-${id}`, -1)) !== `${value}`) throw new Error("changed");
          await call("calendar POST /events");
        },
        fault: { kind: "outage", target: "jobs RPUSH", mode, count: 1 },
        verdict: stored ? "corrupted" : "recovered",
        task: { effects: ["calendar POST /events", "jobs RPUSH"] },
        findings: stored ? ["duplicate-effect"] : [],
        async check({ jobs, tasks }) {
          assert.equal(await jobs.client.llen(`large-${tasks[0].id}`), stored + 1);
        },
      }));
  }

  trial("passes an armed gateway both ways", async (t) => {
    const jobs = await redis(t);
    const g = await gateway(t, {
      dependencies: { jobs: { protocol: "redis", upstream: jobs.url } },
      task: { key: { json: "/id" }, success: { call: "jobs RPUSH results" } },
      experiments: [
        experiment({ fault: { kind: "outage", target: "jobs", mode: "error" }, radius: everyone }),
      ],
    });
    await g.arm();
    const client = new Redis(`redis://${g.at.jobs}`, { retryStrategy: null }).on("error", () => {});
    t.after(() => client.disconnect());
    const value = promptOf("", "").subarray(0, 20e6);
    const [, got, pong] = await Promise.all([client.set("a", value), client.getBuffer("a"), client.ping()]);
    assert.deepEqual([digest(got), pong], [digest(value), "PONG"]);
  });
});

