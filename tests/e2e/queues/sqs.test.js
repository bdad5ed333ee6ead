// SQS as the task's queue: moto is the server, and the workers use the Node SDK and boto3.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { after, before, describe, it } from "node:test";

import { SQS } from "@aws-sdk/client-sqs";

import { experiment, gateway, trial } from "../support/gateway.js";
import { awsVariables, isolated } from "../support/isolated.js";
import { accepts, freePort } from "../support/ports.js";
import { calendarDown, corrupt, duplicate } from "../support/queues.js";
import { payload, together } from "../support/scenario.js";
import { project, root, treated } from "../support/squall.js";
import { calendar } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const python = path.join(root, "build/python/services/bin/python");
const node = [process.execPath, path.join(root, "tests/e2e/agents/sqs.js")];
const boto3 = [python, path.join(root, "tests/e2e/agents/sqs_worker.py")];
const credentials = {
  accessKeyId: awsVariables.AWS_ACCESS_KEY_ID,
  secretAccessKey: awsVariables.AWS_SECRET_ACCESS_KEY,
};

let moto, endpoint, sqs;
let serial = 0;

/** A queue that hides a delivery for `visibility` seconds, and dead-letters it after `deliveries`. */
async function makeQueue({ visibility = 30, deliveries, fifo } = {}) {
  const create = async (QueueName, more) => {
    const Attributes = { VisibilityTimeout: `${visibility}`, ...(fifo && { FifoQueue: "true" }), ...more };
    const { QueueUrl } = await sqs.createQueue({ QueueName, Attributes });
    const read = async () => (await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ["All"] })).Attributes;
    const held = async () => {
      const all = await read();
      return Number(all.ApproximateNumberOfMessages) + Number(all.ApproximateNumberOfMessagesNotVisible);
    };
    const add = (MessageBody) => sqs.sendMessage({ QueueUrl, MessageBody });
    return { name: QueueName, url: QueueUrl, arn: (await read()).QueueArn, held, add };
  };
  const [stem, suffix] = [`tasks${"s".repeat(serial++)}`, fifo ? ".fifo" : ""];
  const dead = await create(`${stem}-dead${suffix}`);
  const RedrivePolicy = JSON.stringify({ deadLetterTargetArn: dead.arn, maxReceiveCount: deliveries });
  return { ...(await create(stem + suffix, deliveries && { RedrivePolicy })), dead };
}

function planFor(queue, events, { enqueue, ...task } = {}) {
  return {
    dependencies: {
      jobs: { protocol: "sqs", upstream: endpoint, env: "AWS_ENDPOINT_URL_SQS" },
      calendar: { protocol: "http", upstream: events.url, env: "CALENDAR_URL" },
    },
    task: {
      ...{ payload, deadline: "60s", settle: "100ms", effects: ["calendar POST /events"], aftermath: false },
      queue: { dependency: "jobs", name: queue.name, dead_letter: queue.dead.name, enqueue },
      ...task,
    },
  };
}

/** Runs one experiment. The keys are only in `agent.env`, where squall must find them too. */
async function run(t, queue, { command, env, fault, faults, task, meanwhile }) {
  const events = await calendar(t);
  const folder = project(t, {
    ...planFor(queue, events, task),
    agent: { command, env: { ...awsVariables, QUEUE: queue.name, ...env } },
    experiments: [{ name: "it", question: "Does it hold?", fault, faults }],
  });
  let ended = false;
  const running = folder.run().finally(() => (ended = true));
  const [ran] = await Promise.all([running, meanwhile?.(events, () => ended)]);
  const result = ran.experiments.it;
  const errors = result.findings.filter((x) => x.severity === "error").map(({ id }) => id);
  const booked = treated(result).map(({ id }) => events.count("events", id));
  return { ...ran, result, events, summary: [result.verdict, errors, booked] };
}

async function expect(t, queue, row, summary) {
  const ran = await run(t, queue, row);
  assert.deepEqual(ran.summary, summary, ran.output);
  assert.equal(await queue.held(), 0, "squall leaves nothing in the queue");
  return ran;
}

isolated(import.meta.url, () => {
  describe("SQS", together, () => {
    before(async () => {
      const port = await freePort();
      moto = spawn(python, ["-m", "moto.server", "-H", "127.0.0.1", "-p", `${port}`], { stdio: "ignore" });
      await until("moto listens", () => accepts(port), 120_000);
      endpoint = `http://127.0.0.1:${port}`;
      sqs = new SQS({ endpoint, region: awsVariables.AWS_REGION, credentials });
    });
    after(() => moto.kill("SIGKILL") && once(moto, "exit"));

    const slow = { kind: "latency", target: "calendar GET /slots", delay: "5s", count: 1 };

    it("finds work that outlasts the visibility timeout, and maps that timeout", async (t) => {
      const ran = await run(t, await makeQueue({ visibility: 3 }), { command: node, fault: slow });
      const [verdict, errors, booked] = ran.summary;
      assert.deepEqual([verdict, booked], ["corrupted", [2]], ran.output);
      assert.ok(errors.includes("duplicate-effect"), ran.output);
      assert.equal(ran.json.timeout_map.visibility_ms, 3000);
    });

    it("passes the twin that extends it", async (t) => {
      const row = { command: node, env: { VISIBILITY: "3", EXTENDS: "1" }, fault: slow };
      await expect(t, await makeQueue(), row, ["recovered", [], [1]]);
    });

    it("delivers a duplicate through a FIFO queue, to a worker that deletes in batches", async (t) => {
      const row = { command: boto3, fault: duplicate };
      await expect(t, await makeQueue({ fifo: true }), row, ["corrupted", ["duplicate-effect"], [2]]);
    });

    it("follows a producer's corrupted message to the dead letters, and removes only that", async (t) => {
      const queue = await makeQueue({ visibility: 5, deliveries: 2 });
      await queue.dead.add("somebody else's");
      const row = { command: boto3, fault: corrupt("truncated-json"), task: { enqueue: [...node, "send"] } };
      await expect(t, queue, row, ["recovered", [], [0]]);
      assert.equal(await queue.dead.held(), 1);
    });

    it("finds the poison loop of a queue with no redrive policy", async (t) => {
      const row = { command: boto3, fault: corrupt("truncated-json"), task: { deadline: "5s" } };
      await expect(t, await makeQueue(), row, ["hung", ["poison-loop"], [0]]);
    });

    it("lets others' messages meet no fault, where one delivery is all that they get", async (t) => {
      const queue = await makeQueue({ deliveries: 1 });
      const fault = { ...calendarDown, target: "calendar POST /events" };
      const meanwhile = async (events, ended) => {
        const reads = () => events.requests.filter(({ line }) => line === "GET /slots").length;
        await until("the treated task has begun", () => reads() >= 2 || ended(), 150_000);
        await queue.add('{"id": "late"}');
      };
      const { result, events, output } = await run(t, queue, { command: node, fault, meanwhile, task: { deadline: "8s" } });
      assert.equal(result.status, "inconclusive", output);
      assert.equal(events.count("events", "late"), 1, output);
      assert.deepEqual([await queue.held(), await queue.dead.held()], [0, 0]);
    });

    it("sends no task until the worker has done what was already queued", async (t) => {
      const queue = await makeQueue();
      await queue.add('{"id": "early"}');
      const fault = { ...calendarDown, count: 1 };
      const row = { command: node, env: { VISIBILITY: "3", EXTENDS: "1" }, fault };
      const { events } = await expect(t, queue, row, ["recovered", [], [1]]);
      assert.equal(events.requests.filter(({ line }) => line === "POST /events")[0].body, '{"id": "early"}');
    });

    it("spares a killed worker that cannot start again until a second fault is lifted", async (t) => {
      const faults = [
        { kind: "restart", target: "calendar POST /events" },
        { kind: "outage", target: "jobs GetQueueUrl", mode: "error" },
      ];
      const row = { command: node, env: { VISIBILITY: "3", EXTENDS: "1", KEYED: "1" }, faults };
      await expect(t, await makeQueue(), row, ["recovered", [], [1]]);
    });

    it("is recognised by init", async (t) => {
      const [queue, events] = [await makeQueue({ deliveries: 3 }), await calendar(t)];
      const folder = project(t);
      const env = { ...awsVariables, AWS_ENDPOINT_URL_SQS: endpoint, CALENDAR_URL: events.url, QUEUE: queue.name };
      const init = await folder.squall(["init", "--payload", payload, "--", ...node], { env });
      assert.equal(init.code, 0, init.output);
      assert.match(folder.read("squall.yaml"), /protocol: sqs/);
      assert.match(folder.read("squall.yaml"), new RegExp(`name: ${queue.name}\n +dead_letter: ${queue.dead.name}\n`));
      assert.deepEqual([await queue.held(), await queue.dead.held()], [0, 0]);
    });

    trial("follows a canary on the gateway, through a poll that began before arming", async (t) => {
      const [queue, events] = [await makeQueue(), await calendar(t)];
      const fault = { kind: "outage", target: "jobs delete", mode: "error", count: 1 };
      const plan = { ...planFor(queue, events, { key: { json: "/id" } }), experiments: [experiment({ fault })] };
      const g = await gateway(t, plan, { env: awsVariables });
      const [AWS_ENDPOINT_URL_SQS, CALENDAR_URL] = [`http://${g.at.jobs}`, `http://${g.at.calendar}`];
      const env = { ...awsVariables, AWS_ENDPOINT_URL_SQS, CALENDAR_URL, QUEUE: queue.name };
      g.folder.start(node.slice(1), { program: node[0], env });
      await queue.add('{"id": "live"}');
      await until("the live task is done", async () => (await queue.held()) === 0);
      await g.arm();
      const result = await g.result();
      assert.deepEqual([result.verdict, await queue.held()], ["recovered", 0], result.reason);
    });
  });
});
