// Usage: queues.js amqp | bullmq | bullmq-enqueue
// Runs ./agent.mjs on each task of the queue QUEUE. The kit gains `ack` and `publish` on AMQP.
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

import { Dropped, Requeued, makeKit } from "./kit.js";

const { JOBS_URL: url, QUEUE: queue, OPTIONS = "{}" } = process.env;
const options = JSON.parse(OPTIONS);
const agent = async (kit) => (await import(pathToFileURL("agent.mjs"))).default(kit);

// An agent's function returns to ack, and throws to reject.
async function amqp() {
  const { connect } = await import("amqplib");
  const connection = await connect(url, { noDelay: true });
  connection.on("error", () => {});
  connection.on("close", () => (options.reconnects ? amqp() : process.exit(1)));
  const channel = await connection.createChannel();
  const out = await (options.confirms ? connection.createConfirmChannel() : channel);
  const deadLetters = (to) => ({ deadLetterExchange: "", deadLetterRoutingKey: to });
  if (options.retryAfter) {
    const delays = { messageTtl: options.retryAfter, ...deadLetters(queue) };
    await channel.assertQueue(`${queue}-retry`, delays);
  }
  const routing = options.retryAfter && deadLetters(`${queue}-retry`);
  await channel.assertQueue(queue, { arguments: options.arguments, ...routing });
  await channel.prefetch(options.prefetch ?? 1);

  async function consume(message) {
    let settled = options.noAck;
    const settle = (how, ...rest) => {
      if (!settled) channel[how](message, ...rest);
      settled = true;
    };
    const kit = { ...makeKit(message.content), ack: () => settle("ack") };
    kit.publish = () =>
      new Promise((resolve, reject) => {
        out.sendToQueue(`${queue}-results`, Buffer.from(kit.id), {}, (error) => {
          kit.note({ outcome: error ? error.message : "confirmed" });
          return error ? reject(error) : resolve();
        });
        if (!options.confirms) resolve();
      });
    try {
      await agent(kit);
      kit.ack();
    } catch (error) {
      if (error instanceof Dropped) return;
      if (!(error instanceof Requeued) && !options.quiet) console.error(`gave up: ${error}`);
      settle("nack", false, error instanceof Requeued);
    }
  }
  // Settling throws once the connection has gone.
  await channel.consume(queue, (message) => consume(message).catch(() => {}), options);
}

const shapes = {
  amqp,

  async bullmq() {
    const { Worker } = await import("bullmq");
    const work = ({ data }) => {
      const kit = makeKit(Buffer.from(typeof data === "string" ? data : JSON.stringify(data)));
      return agent(kit);
    };
    new Worker(queue, work, { connection: { url }, ...options.worker }).on("error", () => {});
  },

  async "bullmq-enqueue"() {
    const { Queue } = await import("bullmq");
    const data = JSON.parse(await text(process.stdin));
    const producer = new Queue(queue, { connection: { url } });
    await producer.add("book", data, { ...options.job, jobId: options.ownIds && data.id });
    await producer.close();
  },
};

await shapes[process.argv[2]]();
