// `run` and `init` on a Redis queue that other people send to.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { describe, it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Queue } from "bullmq";

import { begun, messageFor, runBesideOthers, slowBooker } from "../support/others.js";
import { calendarDown, celery, nodeWorker } from "../support/queues.js";
import { payload, stage, together } from "../support/scenario.js";
import { root } from "../support/squall.js";
import { until } from "../support/wait.js";

const list = (shape, env) => ({
  ...{ shape, env },
  send: ({ jobs }, messages) =>
    jobs.client[shape === "brpop" ? "lpush" : "rpush"]("tasks", ...messages),
  async waiting({ jobs: { client } }) {
    assert.deepEqual(await client.lrange("taken", 0, -1), []);
    const messages = await client.lrange("tasks", 0, -1);
    return shape === "brpop" ? messages.reverse() : messages;
  },
});

const stream = {
  shape: "stream",
  async send({ jobs }, messages) {
    for (const message of messages) await jobs.client.xadd("tasks", "*", "data", message);
  },
  async waiting({ jobs: { client } }) {
    assert.equal((await client.xpending("tasks", "workers"))[0], 0);
    const unread = await client.xreadgroup("GROUP", "workers", "test", "STREAMS", "tasks", ">");
    return (unread?.[0][1] ?? []).map(([, fields]) => fields[1]);
  },
};

async function withQueue({ jobs }, action) {
  const queue = new Queue("tasks", { connection: { url: jobs.url } });
  return action(queue).finally(() => queue.close());
}
const bullmq = {
  command: nodeWorker("bullmq"),
  env: { QUEUE: "tasks" },
  queue: { dependency: "jobs", name: "tasks", enqueue: nodeWorker("bullmq-enqueue") },
  send: (staged, messages) =>
    withQueue(staged, (queue) =>
      queue.addBulk(messages.map((text) => ({ name: "book", data: JSON.parse(text) }))),
    ),
  waiting: (staged) =>
    withQueue(staged, async (queue) =>
      (await queue.getWaiting()).map((job) => JSON.stringify(job.data)),
    ),
};

const workers = {
  BLPOP: list("blpop"),
  "BRPOP, in RESP3": list("brpop", { RESP: "3" }),
  BLMOVE: list("blmove"),
  "a stream": stream,
  BullMQ: bullmq,
};

describe("others' messages that come during the treated task", together, () => {
  for (const [name, worker] of Object.entries(workers)) {
    it(`meet no fault, with ${name}`, async (t) => {
      const { experiment, left } = await runBesideOthers(t, { ...worker, during: 3 });
      assert.ok(left.length >= 4, `${left}`);
      assert.equal(experiment.status, "inconclusive");
      assert.match(experiment.advice, /nobody else sends to|a queue of its own/);
    });
  }

  it("meet no fault in a service that also takes from a queue", async (t) => {
    const { left, experiment } = await runBesideOthers(t, {
      ...list("consuming"),
      redis: {},
      during: 3,
    });
    assert.deepEqual([left.length, experiment.status], [5, "passed"]);
  });

  const inList = {
    send: ({ jobs }, messages) => jobs.client.rpush("urgent", ...messages),
    waiting: ({ jobs }) => jobs.client.lrange("urgent", 0, -1),
  };
  const inSet = {
    send: ({ jobs }, messages) => jobs.client.zadd("urgent", ...messages.flatMap((x, i) => [i, x])),
    waiting: ({ jobs }) => jobs.client.zrange("urgent", 0, -1),
  };
  for (const [command, source] of [
    [["LPOP", "urgent"], inList],
    [["ZPOPMIN", "urgent"], inSet],
    [["EVAL", "return redis.call('LPOP', KEYS[1])", 1, "urgent"], inList],
  ]) {
    it(`meet no fault on a second queue, taken by ${command[0]}`, async (t) => {
      const row = { shape: "twoSources", env: { POLL: JSON.stringify(command) }, during: 3 };
      const { experiment } = await runBesideOthers(t, { ...row, ...source, task: { settle: "1s" } });
      assert.equal(experiment.status, "inconclusive");
    });
  }

  it("stay in their queue, with Celery", async (t) => {
    const worker = celery("tasks", { PAUSE: "0.5" });
    const task = { failure: { output: "raised unexpected" }, success: { output: "succeeded in" } };
    const staged = await stage(t, { ...worker, task, fault: calendarDown });
    const { project, jobs, calendar, model } = staged;
    // The producer takes long to start, so its message is made first, on another queue.
    const [program, ...args] = worker.queue.enqueue;
    const env = { ...worker.env, JOBS_URL: jobs.url, QUEUE: "later" };
    execFileSync(program, args, { env, input: messageFor("other-1") });
    const running = project.run();
    await until("the treated task is under way", () => model.requests.length >= 3);
    await jobs.client.lmove("later", "tasks", "RIGHT", "LEFT");
    const { output } = await running;
    const booked = calendar.count("events", "other-1");
    assert.equal(booked + (await jobs.client.llen("tasks")), 1, output);
  });

  it("do not hide a failure", async (t) => {
    const expect = ["recovered"];
    const { experiment } = await runBesideOthers(t, { ...list("blpop"), during: 3, expect });
    assert.equal(experiment.status, "open");
  });
});

describe("a worker is not stopped in the middle of another's message", together, () => {
  for (const [name, worker] of Object.entries(workers)) {
    it(`with ${name}`, async (t) => {
      const { booked } = await runBesideOthers(t, { ...worker, during: 1 });
      assert.ok(booked.length > 0);
    });
  }

  // Its work on the other message makes a control's calls, pauses for long, and makes one more.
  const pauses = async ({ id, note, sleep, call }) => {
    note({ began: true });
    if (id === "other") await call("calendar GET /slots");
    await sleep(id === "other" ? 8000 : 300);
    await call("calendar POST /events");
  };
  for (const [name, interrupts] of Object.entries({ "in a pause": false, "by a first Ctrl-C during the wait": true })) {
    it(`${name}, though it has asked for the next`, async (t) => {
      const row = { shape: "concurrent", agent: pauses, fault: calendarDown, task: { aftermath: false, deadline: "15s" } };
      const { project, jobs, calendar } = await stage(t, row);
      const { child, ended } = project.start(["run"]);
      await until("the worker is at work", () => begun(project).length > 0);
      await jobs.client.rpush("tasks", messageFor("other"));
      await until("it has the other message", () => begun(project).includes("other"));
      if (interrupts) await sleep(3000).then(() => child.kill("SIGINT"));
      const { output } = await ended;
      assert.equal(calendar.count("events", "other"), 1, output);
    });
  }

  it("that takes longer than the deadline", async (t) => {
    const row = { shape: "blpop", agent: pauses, fault: calendarDown, task: { aftermath: false, deadline: "5s" } };
    const { project, jobs, calendar } = await stage(t, row);
    const { ended } = project.start(["run"]);
    await until("the worker is at work", () => begun(project).length > 0);
    await jobs.client.rpush("tasks", messageFor("other"));
    const { output } = await ended;
    assert.deepEqual(begun(project).filter((id) => id === "other"), ["other"], output);
    assert.equal(calendar.count("events", "other"), 1, output);
  });

  for (const [name, interrupts] of Object.entries({ "by init": false, "at Ctrl-C": true })) {
    it(name, async (t) => {
      const staged = await stage(t, { shape: "blpop", agent: slowBooker });
      const { project, jobs, calendar } = staged;
      const ids = Array.from({ length: 100 }, (_, i) => `other-${1000 + i}`);
      const worker = [process.execPath, path.join(root, "tests/e2e/agents/main.js"), "blpop"];
      const flags = ["--once", "--no-workspace", "-f", "drafted.yaml", "--timeout", "8s", "--payload", payload];
      const env = { JOBS_URL: jobs.url, CALENDAR_URL: calendar.url };
      const { child, ended } = project.start(["init", ...flags, "--", ...worker], { env });
      await until("the worker is at work", () => begun(project).length > 0);
      await jobs.client.rpush("tasks", ...ids.map(messageFor));
      await until("it has another's message", () => begun(project).length > 1);
      if (interrupts) child.kill("SIGINT");
      const { output } = await ended;
      const left = (await jobs.client.lrange("tasks", 0, -1)).map((text) => JSON.parse(text).id);
      const booked = ids.filter((id) => calendar.count("events", id) === 1);
      assert.deepEqual([...booked, ...left], ids, output);
      assert.deepEqual(begun(project).slice(1), booked);
      assert.ok(left.length > 0, "it was stopped with messages still waiting");
    });
  }
});
