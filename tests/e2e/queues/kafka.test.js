// Kafka as the task's queue: a real broker, and workers on librdkafka and kafkajs.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { after, before, describe, it } from "node:test";

import kafkajs from "kafkajs";

import { experiment, gateway, trial } from "../support/gateway.js";
import { isolated } from "../support/isolated.js";
import { kafka, login } from "../support/kafka.js";
import { corrupt } from "../support/queues.js";
import { payload, together } from "../support/scenario.js";
import { project, root, treated } from "../support/squall.js";
import { calendar, model } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const python = path.join(root, "build/python/services/bin/python");
const agents = path.join(root, "tests/e2e/agents");
const node = [process.execPath, path.join(agents, "kafka.js")];
const librdkafka = [python, path.join(agents, "kafka_worker.py")];

let broker, balancer, client, admin, producer;
let serial = 0;

// It leads to the broker from another address than the broker advertises, so that squall must open
// a port for the broker as it does for each of a cluster's.
async function loadBalancer(port) {
  const server = net.createServer((socket) => {
    const upstream = net.connect(port, "127.0.0.1");
    socket.pipe(upstream).pipe(socket);
    for (const each of [socket, upstream]) each.on("error", () => (socket.destroy(), upstream.destroy()));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${server.address().port}`;
}

/** A topic of three partitions, with others for its dead letters and results. */
async function makeTopic() {
  const name = `tasks${"s".repeat(serial++)}`;
  const [dead, results] = [`${name}-dead`, `${name}-results`];
  await admin.createTopics({ topics: [{ topic: name, numPartitions: 3 }, { topic: dead }, { topic: results }], waitForLeaders: false });
  const ends = (topic) => until(`${topic} has leaders`, () => admin.fetchTopicOffsets(topic).catch(() => null));
  const size = async (topic = name) => (await ends(topic)).reduce((sum, { high }) => sum + Number(high), 0);
  await size();
  async function lag() {
    const [{ partitions }] = await admin.fetchOffsets({ groupId: name, topics: [name] });
    return partitions.reduce((left, { offset }) => left - Math.max(0, offset), await size());
  }
  async function values() {
    const [consumer, found, count] = [client.consumer({ groupId: `${name}-audit`, maxWaitTimeInMs: 50 }), [], await size()];
    await consumer.subscribe({ topic: name, fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void found.push(`${message.value}`) });
    await until("every record is read", () => found.length >= count).finally(consumer.disconnect);
    return found;
  }
  const add = (value, partition = 0) => producer.send({ topic: name, messages: [{ value, partition }] });
  return { name, dead, results, size, lag, values, add };
}

async function planFor(t, topic, { upstream = balancer, queue, ...task } = {}) {
  const [events, llm] = [await calendar(t), await model(t)];
  const dependencies = {
    jobs: { protocol: "kafka", upstream, env: "KAFKA_BROKERS" },
    calendar: { protocol: "http", upstream: events.url, env: "CALENDAR_URL" },
    model: { protocol: "openai", upstream: llm.url, env: "OPENAI_BASE_URL" },
  };
  const usual = { payload, deadline: "60s", settle: "300ms", effects: ["calendar POST /events"], aftermath: false };
  const plan = { dependencies, task: { ...usual, queue: { dependency: "jobs", name: topic.name, dead_letter: topic.dead, ...queue }, ...task } };
  return { plan, events };
}

/** Runs one experiment, and expects its verdict, its errors and the treated task's bookings. */
async function expect(t, topic, { command, env, fault, task, meanwhile }, summary) {
  const { plan, events } = await planFor(t, topic, task);
  const agent = { command, env: { TOPIC: topic.name, ...env } };
  const folder = project(t, { ...plan, agent, experiments: [{ name: "it", question: "Does it hold?", fault }] });
  let ended = false;
  const [ran] = await Promise.all([folder.run().finally(() => (ended = true)), meanwhile?.(events, () => ended)]);
  const result = ran.experiments.it;
  const errors = result.findings.filter((x) => x.severity === "error").map(({ id }) => id);
  const booked = treated(result).map(({ id }) => events.count("events", id));
  assert.deepEqual([result.verdict, errors, booked], summary, ran.output);
  return { ...ran, result, events, folder };
}

const settings = (values) => ({ SETTINGS: JSON.stringify(values) });

isolated(import.meta.url, () => {
  describe("Kafka", together, () => {
    before(async () => {
      broker = await kafka();
      balancer = await loadBalancer(broker.port);
      const patient = { requestTimeout: 120_000, connectionTimeout: 60_000, retry: { retries: 30, initialRetryTime: 100, maxRetryTime: 1000 } };
      client = new kafkajs.Kafka({ brokers: [`127.0.0.1:${broker.port}`], logLevel: kafkajs.logLevel.NOTHING, ...patient });
      [admin, producer] = [client.admin(), client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner })];
      await Promise.all([admin.connect(), producer.connect()]);
      // The broker makes its topic of offsets at the first question about a group.
      await until("the broker coordinates groups", () => admin.describeGroups(["first"]).catch(() => null), 120_000);
    });
    after(async () => {
      await Promise.all([admin.disconnect(), producer.disconnect()]);
      await broker.stop();
    });

    const slowModel = { kind: "latency", target: "model", delay: "6s", count: 1 };
    const impatient = settings({ "max.poll.interval.ms": 4000, "session.timeout.ms": 4000, "heartbeat.interval.ms": 300 });

    it("finds a slow model that outlasts max.poll.interval.ms, and maps that limit", async (t) => {
      const row = { command: librdkafka, env: impatient, fault: slowModel };
      const ran = await expect(t, await makeTopic(), row, ["corrupted", ["duplicate-effect"], [2]]);
      assert.equal(ran.json.timeout_map.visibility_ms, 4000);
    });

    it("passes the twin with a longer interval, which signs in with SCRAM and stores no password", async (t) => {
      const sasl = { "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-512", "sasl.username": login.username, "sasl.password": login.password };
      const upstream = `kafka://${login.username}:${login.password}@127.0.0.1:${broker.saslPort}?mechanism=scram-sha-512`;
      const row = { command: librdkafka, env: settings(sasl), fault: slowModel, task: { upstream } };
      const { folder, output } = await expect(t, await makeTopic(), row, ["recovered", [], [1]]);
      const stored = fs.readdirSync(folder.path(".squall"), { recursive: true, withFileTypes: true }).filter((x) => x.isFile());
      for (const text of [output, ...stored.map((file) => folder.read(path.join(file.parentPath, file.name)))])
        assert.ok(!text.includes(login.password));
    });

    it("finds a poison record that blocks its partition, which the topic never holds", async (t) => {
      const topic = await makeTopic();
      const row = { command: node, fault: corrupt("truncated-json"), task: { deadline: "8s", aftermath: true, queue: { enqueue: [...node, "send"] } } };
      await expect(t, topic, row, ["hung", ["poison-loop"], [0]]);
      assert.deepEqual(new Set((await topic.values()).map((value) => JSON.parse(value).version)), new Set([1]));
      assert.equal(await topic.lag(), 0, "the aftermath task gets past the hidden canary");
    });

    it("passes the twin that sends it to a dead-letter topic", async (t) => {
      const topic = await makeTopic();
      const env = { DEAD_LETTERS: topic.dead, ...settings({ "check.crcs": true, "compression.type": "lz4" }) };
      await expect(t, topic, { command: librdkafka, env, fault: corrupt("truncated-json") }, ["recovered", [], [0]]);
      assert.deepEqual([await topic.size(topic.dead), await topic.lag()], [1, 0]);
    });

    const killed = { kind: "restart", target: "model" };

    it("finds an offset that is committed before the work", async (t) => {
      const row = { command: librdkafka, env: { COMMITS_FIRST: "1" }, fault: killed, task: { deadline: "8s" } };
      await expect(t, await makeTopic(), row, ["lost", ["unrecorded-failure"], [0]]);
    });

    it("passes the twin that commits afterwards, in a group of the new protocol", async (t) => {
      const row = { command: librdkafka, env: settings({ "group.protocol": "consumer" }), fault: killed };
      await expect(t, await makeTopic(), row, ["recovered", [], [1]]);
    });

    it("keeps others' records from the fault, and leaves them for the next worker", async (t) => {
      const topic = await makeTopic();
      await topic.add('{"id": "early"}');
      const fault = { kind: "outage", target: "jobs produce", mode: "hang" };
      const meanwhile = async (events, ended) => {
        await until("the treated task has begun", () => events.records.size >= 3 || ended(), 150_000);
        await topic.add('{"id": "late"}');
      };
      const row = { command: node, env: { RESULTS: topic.results }, fault, meanwhile, task: { deadline: "8s" } };
      const { events } = await expect(t, topic, row, ["hung", ["timeout-missing"], [1]]);
      assert.deepEqual([events.count("events", "early"), events.count("events", "late"), await topic.lag()], [1, 0, 1]);
    });

    it("is recognised by init, and explored", async (t) => {
      const [topic, events, folder] = [await makeTopic(), await calendar(t), project(t)];
      const env = { KAFKA_BROKERS: `${balancer},127.0.0.1:${broker.port}`, CALENDAR_URL: events.url, TOPIC: topic.name, RESULTS: topic.results };
      const init = await folder.squall(["init", "--payload", payload, "--", ...node], { env });
      assert.equal(init.code, 0, init.output);
      assert.match(folder.read("squall.yaml"), new RegExp(`protocol: kafka[^]*name: ${topic.name}\n`));
      folder.plan(folder.read("squall.yaml").replace(/ deadline: .*/, " deadline: 20s\n  settle: 300ms").replace(/.*real_time_deadline.*/, ""));
      // That leaves room for the controls and one fault.
      const { output } = await folder.squall(["explore", "--max-writes", "7"], { env });
      assert.match(output, new RegExp(`kafka PRODUCE ${topic.results} [^]*kafka COMMIT ${topic.name} `));
      assert.equal(await topic.lag(), 0);
    });

    trial("stands before the broker on the gateway, and fails only a canary's record", async (t) => {
      const topic = await makeTopic();
      const { plan, events } = await planFor(t, topic, { key: { json: "/id" } });
      const fault = { kind: "outage", target: `jobs produce ${topic.results}`, mode: "error", count: 1 };
      const g = await gateway(t, { ...plan, experiments: [experiment({ fault })] });
      const methods = ["none", "gzip", "snappy", "lz4", "zstd"];
      const clients = await g.folder.start([path.join(agents, "kafka_clients.py"), g.at.jobs, topic.name], { program: python }).ended;
      assert.deepEqual(JSON.parse(clients.stdout).seen, methods, clients.output);
      assert.notDeepEqual(JSON.parse(clients.stdout).ports, [broker.port]);

      const env = { KAFKA_BROKERS: g.at.jobs, CALENDAR_URL: `http://${g.at.calendar}`, OPENAI_BASE_URL: `http://${g.at.model}` };
      g.folder.start(librdkafka.slice(1), { program: python, env: { ...env, TOPIC: topic.name, RESULTS: topic.results } });
      await until("the live tasks are done", async () => events.records.size === methods.length && (await topic.lag()) === 0, 60_000);
      await g.arm();
      const result = await g.result();
      assert.deepEqual([result.verdict, await topic.lag()], ["recovered", 0], result.reason);
    });
  });
});
