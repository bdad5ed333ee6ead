// An SQS worker with two pollers, on the SDK for JavaScript. With the argument `send`, a producer.
//   QUEUE, VISIBILITY   the queue's name, and the timeout that each receive asks for
//   EXTENDS             keeps a message hidden while it works
//   KEYED               sends an Idempotency-Key
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { SQS } from "@aws-sdk/client-sqs";

const { QUEUE, VISIBILITY, EXTENDS, KEYED, CALENDAR_URL } = process.env;
const VisibilityTimeout = VISIBILITY && Number(VISIBILITY);
const sqs = new SQS();
// The SDK dials the host of this URL, and checks the digest of each body.
const { QueueUrl } = await sqs.getQueueUrl({ QueueName: QUEUE });

async function call(path, options) {
  const reply = await fetch(CALENDAR_URL + path, { ...options, signal: AbortSignal.timeout(20_000) });
  if (!reply.ok) throw new Error(`calendar: ${reply.status}`);
}

async function handle({ Body, ReceiptHandle }) {
  const extend = () => sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout }).catch(() => {});
  const beat = EXTENDS && setInterval(extend, 300);
  try {
    const { id } = JSON.parse(Body);
    await call("/slots");
    await call("/events", { method: "POST", body: Body, headers: KEYED ? { "idempotency-key": id } : {} });
    await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
  } catch (error) {
    console.log(`left for redelivery: ${error.message}`);
  } finally {
    clearInterval(beat);
  }
}

async function poll() {
  for (;;) {
    const reply = await sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20, VisibilityTimeout }).catch(() => sleep(200));
    for (const message of reply?.Messages ?? []) await handle(message);
  }
}

if (process.argv[2] === "send") await sqs.sendMessage({ QueueUrl, MessageBody: await text(process.stdin) });
else await Promise.all([poll(), poll()]);
