// A Kafka worker on kafkajs, whose group has its topic's name. With the argument `send`, a producer.
//   KAFKA_BROKERS, TOPIC
//   RESULTS        a topic on which it reports each task
//   DEAD_LETTERS   the topic for what it cannot read; without one, kafkajs fetches that again
import { text } from "node:stream/consumers";

import kafkajs from "kafkajs";

const { KAFKA_BROKERS, TOPIC, RESULTS, DEAD_LETTERS, CALENDAR_URL } = process.env;
const retry = { initialRetryTime: 50, maxRetryTime: 200 };
const client = new kafkajs.Kafka({ brokers: KAFKA_BROKERS.split(","), logLevel: kafkajs.logLevel.NOTHING, retry });
const producer = client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner });
const send = (topic, value) => producer.send({ topic, compression: kafkajs.CompressionTypes.GZIP, messages: [{ value }] });

// kafkajs stops for good at a SyntaxError or a TypeError, and tries again after a plain Error.
async function eachMessage({ message: { value } }) {
  let task;
  try {
    task = JSON.parse(value);
  } catch (error) {
    if (!DEAD_LETTERS) throw new Error("the task cannot be read", { cause: error });
    return send(DEAD_LETTERS, value);
  }
  const booking = { method: "POST", body: value, headers: { "idempotency-key": task.id } };
  const reply = await fetch(`${CALENDAR_URL}/events`, booking).catch(() => null);
  if (!reply?.ok) throw new Error("the calendar failed");
  if (RESULTS) await send(RESULTS, JSON.stringify({ id: task.id, booked: true }));
}

await producer.connect();
if (process.argv[2] === "send") {
  await send(TOPIC, await text(process.stdin));
  await producer.disconnect();
} else {
  const consumer = client.consumer({ groupId: TOPIC, maxWaitTimeInMs: 100, retry });
  await consumer.subscribe({ topic: TOPIC, fromBeginning: true });
  await consumer.run({ eachMessage });
}
