// BullMQ and Celery on Redis.
import assert from "node:assert/strict";

import { Queue, Worker } from "bullmq";

import { experiment, gateway, trial } from "../support/gateway.js";
import {
  calendarDown,
  careless,
  celery,
  corrupt,
  duplicate,
  killedAfterWrite,
  nodeWorker,
  once,
  twice,
} from "../support/queues.js";
import { redis } from "../support/redis.js";
import { payload, table } from "../support/scenario.js";
import { until } from "../support/wait.js";

const stranger = "bull:tasks:stranger";

// A stranger's failed job must outlive each run, and no canary may.
const bullmq = (options, row) => ({
  command: nodeWorker("bullmq"),
  env: { QUEUE: "tasks", OPTIONS: JSON.stringify(options) },
  queue: { dependency: "jobs", name: "tasks", enqueue: nodeWorker("bullmq-enqueue") },
  before: async ({ jobs: { client } }) => {
    await client.hset(stranger, "data", "{}");
    await client.zadd("bull:tasks:failed", 1, "stranger");
  },
  check: async ({ jobs: { client } }) => {
    const own = /:(meta|id|events|marker|stalled-check)$/;
    const left = (await client.keys("*")).filter((key) => !own.test(key));
    assert.deepEqual(left.sort(), ["bull:tasks:failed", stranger]);
    assert.deepEqual(await client.zrange("bull:tasks:failed", 0, -1), ["stranger"]);
  },
  ...row,
});
const stalls = { worker: { lockDuration: 2000, stalledInterval: 500 } };

table("BullMQ", {
  "a job that fails all its attempts is a recorded failure": bullmq(
    { job: { attempts: 2 } },
    { fault: calendarDown, agent: careless, verdict: "degraded", fired: 2, says: /BullMQ/ },
  ),
  "a job that waits out its back-off has not ended": bullmq(
    { job: { attempts: 2, backoff: 700 } },
    { fault: { ...calendarDown, count: 1 }, agent: careless, saw: [200, 503, 200, 201], ...once },
  ),
  "a corrupt payload reaches the handler, which accepts it": bullmq(
    {},
    {
      fault: corrupt("truncated-json"),
      agent: careless,
      verdict: "corrupted",
      findings: ["invalid-accepted"],
    },
  ),
  "or rejects it": bullmq({}, { fault: corrupt("wrong-schema-version"), verdict: "recovered" }),
  "a stalled job writes twice": bullmq(stalls, {
    fault: killedAfterWrite,
    agent: careless,
    ...twice,
  }),
  "a duplicate writes twice": bullmq({}, { fault: duplicate, agent: careless, ...twice }),
  "unless the producer gives it the task's id": bullmq(
    { ownIds: true },
    { fault: duplicate, agent: careless, ...once },
  ),
  "without `enqueue`, squall says what to add": bullmq(
    {},
    {
      queue: { dependency: "jobs", name: "tasks" },
      fault: calendarDown,
      verdict: "inconclusive",
      says: /BullMQ[^]*enqueue:/,
    },
  ),
});

trial("the gateway corrupts a canary's job, and no other of that worker's", async (t) => {
  const jobs = await redis(t);
  const enqueue = ["env", "QUEUE=tasks", ...nodeWorker("bullmq-enqueue")];
  const queue = { dependency: "jobs", name: "tasks", enqueue, isolated: true };
  const g = await gateway(t, {
    dependencies: { jobs: { protocol: "redis", upstream: jobs.url, env: "JOBS_URL" } },
    task: { queue, payload, deadline: "60s", settle: "20ms", effects: [] },
    experiments: [experiment({ fault: corrupt("wrong-schema-version") })],
  });
  const connection = { url: `redis://${g.at.jobs}` };
  const producer = new Queue("tasks", { connection });
  const work = async ({ name, data }) => {
    if (name === "book") await producer.add("user", { version: 1 });
    assert.equal(data.version, 1);
  };
  const worker = new Worker("tasks", work, { connection });
  try {
    await g.arm();
    const { verdict, reason } = await g.result();
    assert.equal(verdict, "recovered", reason);
    const names = async () => (await producer.getJobs()).map((job) => `${job?.name}`).join();
    await until("only the users' jobs are left", async () => (await names()) === "user,user");
    await until("both are complete", async () => (await producer.getCompletedCount()) === 2);
  } finally {
    await Promise.all([worker.close(), producer.close()]);
  }
});

table("Celery on Redis", {
  "a late ack waits for the visibility timeout, and is cleared away": {
    ...celery("tasks", { ACKS_LATE: "1" }),
    fault: { kind: "restart", target: "model" },
    task: { deadline: "12s" },
    verdict: "lost",
    may: ["unrecorded-failure"],
    check: async ({ jobs: { client } }) =>
      assert.equal(await client.exists("tasks", "unacked", "unacked_index"), 0),
  },
});
