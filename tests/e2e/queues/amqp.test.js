// RabbitMQ, with amqplib and Celery: in `squall run` and through the gateway.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import net from "node:net";
import { after, describe, it } from "node:test";

import amqp from "amqplib";

import { certificate } from "../support/certificates.js";
import { address, experiment, gateway, keys, send, trial } from "../support/gateway.js";
import { runBesideOthers } from "../support/others.js";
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
import { rabbitmq } from "../support/rabbitmq.js";
import { payload, play, shortDeadline, together } from "../support/scenario.js";
import { treated } from "../support/squall.js";
import { until } from "../support/wait.js";

const tls = certificate({ after }, "DNS:localhost");
const broker = await rabbitmq(tls);
after(broker.stop);
const direct = await broker.connection.createConfirmChannel();
const jobs = () => ({ protocol: "amqp", upstream: broker.url, env: "JOBS_URL" });

let serial = 0;
async function queues() {
  const name = `tasks-${++serial}`;
  for (const end of ["-dead", "-results"]) await direct.assertQueue(name + end);
  return name;
}

async function drain(name) {
  const bodies = [];
  for (let got; (got = await direct.get(name, { noAck: true }));) bodies.push(`${got.content}`);
  return bodies;
}

/**
 * Rows as in scenario.js, with `options` of agents/queues.js, `deadLetters` for a queue that has an
 * exchange for them, `reports` for a worker whose success is a publish, and `celery` (its
 * variables). `delayedElsewhere` is the TTL of a delay queue that squall does not see declared.
 * A stranger's dead letter must outlive each run, and no canary may.
 */
function table(title, rows) {
  async function run(t, row) {
    const name = await queues();
    const dead = `${name}-dead`;
    direct.sendToQueue(dead, Buffer.from("a stranger's"));
    await direct.waitForConfirms();
    const routing = { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead };
    const options = { ...row.options };
    if (row.deadLetters) options.arguments = { ...options.arguments, ...routing };
    if (row.delayedElsewhere) {
      const back = { deadLetterExchange: "", deadLetterRoutingKey: name };
      await direct.assertQueue(`${name}-later`, { messageTtl: row.delayedElsewhere, ...back });
      options.arguments = { ...routing, "x-dead-letter-routing-key": `${name}-later` };
    }
    const { queue, ...worker } = row.celery
      ? celery(name, row.celery)
      : {
          command: nodeWorker("amqp"),
          env: { QUEUE: name, OPTIONS: JSON.stringify(options) },
          queue: { dependency: "jobs", name, dead_letter: row.deadLetters && dead },
        };
    const success = row.reports && { call: `jobs publish ${name}-results` };
    const { tasks } = await play(t, {
      ...worker,
      dependencies: { jobs: jobs() },
      ...row,
      queue: { ...queue, ...row.queue },
      task: { success, ...row.task },
    });
    assert.deepEqual([await drain(name), await drain(dead)], [[], ["a stranger's"]]);
    const results = await drain(`${name}-results`);
    if ("results" in row)
      for (const { id } of tasks) assert.equal(results.filter((x) => x === id).length, row.results);
  }
  describe(title, together, () => {
    for (const [name, row] of Object.entries(rows)) it(name, (t) => run(t, row));
  });
}

const reporting = async ({ retry, call, publish }) => {
  await call("calendar POST /events", { keyed: true });
  await retry(publish);
};
const requeueing = async ({ validate, call, requeue }) => {
  try {
    validate();
    await call("calendar POST /events");
  } catch {
    await requeue();
  }
};
const brief = { deadline: shortDeadline };

table("acks, rejects and requeues", {
  "a message acked and then dropped is lost": {
    reports: true,
    fault: calendarDown,
    task: brief,
    agent: async ({ ack, call, publish, drop }) => {
      ack();
      await call("calendar POST /events").catch(drop);
      await publish();
    },
    verdict: "lost",
    findings: ["unrecorded-failure"],
    events: 0,
  },
  "its twin acks last, and dead-letters it": {
    reports: true,
    deadLetters: true,
    options: { quiet: true },
    fault: calendarDown,
    agent: reporting,
    verdict: "degraded",
    says: /a dead letter/,
  },
  "a message that is never settled is hung, though the worker takes others": {
    options: { prefetch: 10 },
    fault: calendarDown,
    task: brief,
    agent: ({ call, drop }) => call("calendar POST /events").catch(drop),
    verdict: "hung",
  },
  "a silent reject that nothing keeps is no record": {
    options: { quiet: true },
    fault: calendarDown,
    verdict: "degraded",
    findings: ["unrecorded-failure"],
    says: /a reject/,
  },
  "a requeue ends nothing, and the redelivery succeeds": {
    fault: { ...calendarDown, count: 1 },
    agent: requeueing,
    saw: [503, 201],
    ...once,
  },
  "a bad message that is always requeued is a poison loop": {
    fault: corrupt("empty"),
    task: brief,
    agent: async ({ validate, call, requeue, sleep }) => {
      try {
        validate();
      } catch {
        await sleep(50).then(requeue);
      }
      await call("calendar POST /events");
    },
    verdict: "hung",
    findings: ["poison-loop"],
  },
  "unless the queue's delivery limit dead-letters it": {
    deadLetters: true,
    options: { arguments: { "x-queue-type": "quorum", "x-delivery-limit": 2 } },
    fault: corrupt("empty"),
    agent: requeueing,
    verdict: "recovered",
    says: /a dead letter/,
  },
  "a delivery limit that only the broker knows leaves a doubt": {
    before: ({ plan }) =>
      broker.control("set_policy", "limit", `^${plan.task.queue.name}$`, '{"delivery-limit":2}'),
    options: { arguments: { "x-queue-type": "quorum" } },
    task: brief,
    fault: corrupt("empty"),
    agent: requeueing,
    verdict: "inconclusive",
    says: /delivery limit/,
  },
  "a reject that a delay queue brings back is followed to its second write": {
    options: { retryAfter: 1500 },
    fault: { kind: "outage", mode: "lost-reply", target: "calendar POST /events", count: 1 },
    agent: async ({ call }) => call("calendar POST /events"),
    ...twice,
  },
  "so is one whose delay queue another program declared": {
    delayedElsewhere: 6500,
    task: { settle: undefined },
    fault: { kind: "outage", mode: "lost-reply", target: "calendar POST /events", count: 1 },
    agent: async ({ call }) => call("calendar POST /events"),
    ...twice,
  },
  "bad messages that are rejected at the boundary": {
    deadLetters: true,
    fault: corrupt("truncated-json", "invalid-utf8"),
    verdict: "recovered",
    events: 0,
  },
  "a consumer with no acks is judged by the writes that its control made": {
    options: { noAck: true },
    fault: { kind: "latency", target: "calendar", delay: "100ms" },
    verdict: "recovered",
    events: 1,
  },
});

table("one task met twice", {
  "a redelivery that writes twice": { fault: killedAfterWrite, agent: careless, ...twice },
  "its twin writes under one key": { fault: killedAfterWrite, ...once },
  "the same over TLS": {
    dependencies: { jobs: { ...jobs(), upstream: broker.tlsUrl, ca: tls.file } },
    fault: killedAfterWrite,
    ...once,
  },
  "a duplicate that writes twice": { fault: duplicate, agent: careless, ...twice },
  "a duplicate under one key": { fault: duplicate, ...once },
  "an ack that a reset keeps from the broker": {
    options: { reconnects: true },
    fault: { kind: "outage", target: "jobs ack", count: 1 },
    agent: careless,
    ...twice,
  },
});

const onPublish = (fault, row) => ({
  reports: true,
  options: { confirms: true, reconnects: true },
  fault: { kind: "outage", target: "jobs publish", count: 1, ...fault },
  agent: reporting,
  ...row,
});

table("faults on a publish", {
  "error is a nack, and later confirms keep their numbers": onPublish(
    { mode: "error" },
    { saw: [201, "message nacked", "confirmed"], results: 1, ...once },
  ),
  "without confirms the message is lost unnoticed": onPublish(
    { mode: "error" },
    { options: {}, task: brief, results: 0, verdict: "corrupted", may: ["unrecorded-failure"] },
  ),
  "a hang never confirms": onPublish(
    { mode: "hang" },
    { task: brief, verdict: "hung", findings: ["timeout-missing"], may: ["worker-pinned"] },
  ),
  "a lost confirm leaves the message with the broker": onPublish(
    { mode: "lost-reply" },
    { results: 2, ...once },
  ),
  "latency holds the confirm": onPublish(
    { kind: "latency", delay: "300ms" },
    {
      agent: async ({ call, publish, note }) => {
        await call("calendar POST /events");
        const began = performance.now();
        await publish();
        note({ outcome: performance.now() - began >= 300 });
      },
      saw: [201, "confirmed", true],
      ...once,
    },
  ),
});

table("Celery on RabbitMQ", {
  "an early ack loses the task with its worker": {
    celery: { PAUSE: "1" },
    fault: { kind: "restart", target: "model" },
    task: { deadline: "12s" },
    verdict: "lost",
    may: ["unrecorded-failure"],
    events: 0,
  },
  "a late ack brings it back": {
    celery: { ACKS_LATE: "1", KEYED: "1" },
    fault: killedAfterWrite,
    ...once,
  },
  "a corrupt payload reaches the task's own code": {
    celery: { BACKEND: "rpc://" },
    fault: corrupt("truncated-json"),
    verdict: "recovered",
    says: /Celery stored a failure/,
    events: 0,
    check: ({ project }) => assert.match(project.read("rejected"), /^'\{"version/),
  },
});

describe("a broker that cannot take the task", () => {
  it("says so when the password is wrong, and does not print it", async (t) => {
    const name = await queues();
    const upstream = broker.url.replace(":guest", ":not-this-one");
    const listen = await address();
    const { run } = await play(t, {
      command: nodeWorker("amqp"),
      env: { QUEUE: name, JOBS_URL: `amqp://${listen}` },
      queue: { dependency: "jobs", name },
      dependencies: { jobs: { protocol: "amqp", upstream, listen } },
      fault: calendarDown,
      verdict: "inconclusive",
      says: /ACCESS_REFUSED/,
    });
    assert.doesNotMatch(run.output, /not-this-one/);
  });
});

describe("other people's messages are neither faulted nor left half done", together, () => {
  const rows = {
    "during the control": [1, {}],
    "during the treated task": [3, {}],
    "during the treated task, with several prefetched": [3, { prefetch: 3 }],
    "with no acknowledgements": [3, { noAck: true }],
  };
  for (const [title, [during, options]] of Object.entries(rows)) {
    it(title, async (t) => {
      const name = await queues();
      const { experiment: result } = await runBesideOthers(t, {
        during,
        command: nodeWorker("amqp"),
        env: { QUEUE: name, OPTIONS: JSON.stringify(options) },
        dependencies: { jobs: jobs() },
        queue: { dependency: "jobs", name },
        task: options.noAck && { success: { call: "calendar POST /events" } },
        send: (_, messages) => messages.map((text) => direct.sendToQueue(name, Buffer.from(text))),
        waiting: () => drain(name),
      });
      if (during === 3) assert.equal(result.status, "inconclusive");
    });
  }
});

describe("the gateway", together, () => {
  async function gatewayOn(t, name, row, task, options) {
    await direct.assertQueue(name);
    const queue = { dependency: "jobs", name };
    const g = await gateway(t, {
      dependencies: { jobs: jobs() },
      task: { queue, payload, deadline: "60s", settle: "20ms", effects: [], ...task },
      experiments: [experiment(row)],
    }, options);
    const connection = await amqp.connect(`amqp://${g.at.jobs}`, { noDelay: true });
    t.after(() => connection.close().catch(() => {}));
    connection.on("error", () => {});
    return Object.assign(g, { connection });
  }
  const confirmed = (channel, queue, body, options = {}) =>
    new Promise((resolve) => {
      channel.sendToQueue(queue, Buffer.from(body), options, (error) => resolve(!error));
    });
  const failPublish = { kind: "outage", target: "jobs publish", mode: "error" };

  async function session(connection) {
    const name = await queues();
    const channel = await connection.createConfirmChannel();
    await channel.assertQueue(name);
    const seen = [];
    channel.on("return", ({ fields }) => seen.push(fields.replyText));
    const bodies = [Buffer.alloc(0), Buffer.from("text"), randomBytes(5 << 20)];
    const properties = { headers: { a: [1, { b: true }] }, contentType: "x/y", priority: 3 };
    for (const body of bodies) seen.push(await confirmed(channel, name, body, properties));
    seen.push(await confirmed(channel, "no-such-queue", "", { mandatory: true }));
    channel.reject(await channel.get(name), true);
    for (const body of bodies) {
      const got = await until("a message is there", () => channel.get(name));
      seen.push([got.content.equals(body), got.properties, got.fields.redelivered]);
      channel.ack(got);
    }
    channel.on("error", () => {});
    seen.push(await channel.checkQueue("no-such-queue").catch(({ code }) => code));
    return seen;
  }

  trial("gives a client what the broker gives, armed or not", async (t) => {
    const radius = { percent: 100, allow: ["live-writes"] };
    const row = { fault: failPublish, radius };
    const g = await gatewayOn(t, await queues(), row, { key: { json: "/id" } });
    const wanted = await session(broker.connection);
    assert.deepEqual([wanted.length, wanted.at(-1)], [9, 404]);
    assert.deepEqual(await session(g.connection), wanted);
    await g.arm();
    assert.deepEqual(await session(g.connection), wanted);
  });

  trial("keeps a connection through a takeover, until its client leaves", async (t) => {
    const g = await gatewayOn(t, await queues(), { fault: failPublish }, {}, { drain: "5m" });
    const old = g.served;
    await g.start({ args: ["--takeover"] });
    await old.logged("draining");
    assert.deepEqual(await session(g.connection), await session(broker.connection));
    await g.connection.close();
    assert.equal((await old.logged("stopped")).connections_cut, "0");
  });

  trial("passes what is not AMQP 0-9-1 unchanged, and counts it", async (t) => {
    const g = await gatewayOn(t, await queues(), { fault: failPublish });
    // RabbitMQ ends with a reset, which a client may read as an error or as a close.
    const answer = (port) =>
      new Promise((resolve) => {
        const chunks = [];
        const socket = net.connect(port, "127.0.0.1").on("error", () => {});
        socket.on("data", (chunk) => chunks.push(chunk)).write("not AMQP");
        socket.on("close", () => resolve(Buffer.concat(chunks)));
      });
    const wanted = await answer(broker.port);
    assert.match(`${wanted}`, /^AMQP/);
    assert.deepEqual(await answer(Number(g.at.jobs.split(":")[1])), wanted);
    assert.match((await send(`http://${g.admin}/metrics`)).body, /not_understood_total.*"jobs".* 1$/m);
  });

  trial("fails a canary's publish, and none of its neighbours' on the channel", async (t) => {
    const name = await queues();
    const results = `${name}-results`;
    const g = await gatewayOn(t, name, { fault: failPublish, trials: 3 });
    const channel = await g.connection.createConfirmChannel();
    const [users, failed] = [[], []];
    const publish = async (body) => {
      const done = await confirmed(channel, results, body);
      if (!done) failed.push(body);
      return done;
    };
    const bystanders = () => keys(20, `user-${users.length}-`).map((x) => users.push(x) && x);
    await channel.consume(name, async (message) => {
      const { id } = JSON.parse(message.content);
      const done = await Promise.all([...bystanders(), id, ...bystanders()].map(publish));
      if (done.every(Boolean)) return channel.ack(message);
      channel.reject(message, false);
    });
    await g.arm();
    const result = await g.result();
    const canaries = treated(result).map(({ id }) => id);
    assert.deepEqual([result.verdict, canaries.length], ["degraded", 3]);
    assert.deepEqual(failed.sort(), canaries.sort());
    assert.deepEqual(await Promise.all(bystanders().map(publish)), Array(20).fill(true));
    const held = await drain(results);
    assert.deepEqual(
      held.filter((x) => x.startsWith("user-")),
      users,
    );
    assert.ok(!held.some((x) => canaries.includes(x)));
  });

  trial("follows live tasks from their delivery to their ack", async (t) => {
    const name = await queues();
    const radius = { percent: 100, max_tasks: 2, allow: ["live-writes"] };
    const row = { fault: { ...failPublish, count: 1 }, radius };
    const g = await gatewayOn(t, name, row, { key: { json: "/id" } });
    const channel = await g.connection.createConfirmChannel();
    const attempts = [];
    await channel.prefetch(1);
    await channel.consume(name, async (message) => {
      const publish = () => confirmed(channel, `${name}-results`, message.content);
      attempts.push((await publish()) ? 1 : (await publish()) && 2);
      channel.ack(message);
    });
    await g.arm();
    for (const id of keys(4, "order-")) await confirmed(direct, name, JSON.stringify({ id }));
    const result = await g.result();
    await until("all four are done", () => attempts.length === 4);
    assert.deepEqual([result.verdict, attempts], ["recovered", [2, 2, 1, 1]]);
  });

  const harms = {
    "its queue grows": [/the queue .* is growing/, () => {}],
    "others' messages are rejected": [
      /untreated requests to jobs .* rejected/,
      (channel, message) => channel.reject(message, false),
    ],
  };
  for (const [title, [says, harm]] of Object.entries(harms)) {
    trial(`aborts when ${title}`, async (t) => {
      const name = await queues();
      const row = { fault: failPublish, radius: { percent: 100, allow: ["live-writes"] } };
      const g = await gatewayOn(t, name, row, { key: { json: "/id" } });
      const channel = await g.connection.createChannel();
      await channel.prefetch(1);
      await channel.consume(name, (message) =>
        JSON.parse(message.content).id ? channel.ack(message) : harm(channel, message),
      );
      await g.arm();
      await confirmed(direct, name, '{"id": "treated"}');
      await g.reaches("treated", 1);
      await until("it has stopped", async () => {
        await confirmed(direct, name, "{}");
        return (await g.armed())[0]?.state !== "armed";
      });
      assert.match((await g.result()).stopped_by, says);
    });
  }

  trial("refuses what would hit a whole connection, or lose a live publish", async (t) => {
    const g = await gatewayOn(t, await queues(), { fault: failPublish });
    for (const [row, says] of [
      [{ fault: { ...failPublish, mode: "reset" } }, /share their connections/],
      [{ fault: { kind: "latency", target: "jobs", delay: "1s" } }, /share their connections/],
      [{ fault: failPublish, radius: { percent: 1 } }, /live-writes/],
    ]) {
      g.folder.plan({ ...g.plan, experiments: [experiment(row)] });
      assert.match((await g.folder.squall(["check"])).output.replace(/\s+/g, " "), says);
    }
  });
});
