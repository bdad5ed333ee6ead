// The producer for bills.js. The bill comes on standard input.
import { json } from "node:stream/consumers";

import { Queue } from "bullmq";

const queue = new Queue("bills", { connection: { url: process.env.REDIS_URL } });
const retries = { attempts: 3, backoff: { type: "exponential", delay: 150 } };
await queue.add("enter", await json(process.stdin), retries);
await queue.close();
