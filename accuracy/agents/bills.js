// A BullMQ worker that codes supplier bills and enters them in the ledger, which refuses a second
// bill with the same reference. BullMQ does the retrying.
import { UnrecoverableError, Worker } from "bullmq";
import OpenAI from "openai";

const bugs = process.env.BUGS ?? "";
const timeout = Number(process.env.TIMEOUT_MS);
const client = new OpenAI({ timeout, maxRetries: bugs.includes("stacked-retries") ? 3 : 0 });

function ledger(path, options) {
  const signal = bugs.includes("no-timeout") ? null : AbortSignal.timeout(timeout);
  return fetch(`${process.env.LEDGER_URL}${path}`, { ...options, signal });
}

async function post(path, body, tolerated) {
  const res = await ledger(path, { method: "POST", body: JSON.stringify(body) });
  if (!res.ok && res.status !== tolerated) throw new Error(`ledger: ${res.status} on ${path}`);
}

async function enterBill({ data }) {
  if (data?.version !== 1 || typeof data.supplier !== "string")
    throw new UnrecoverableError("not a version 1 bill");
  const completion = await client.chat.completions.create({
    model: "gpt-4.1-nano",
    response_format: { type: "json_object" },
    messages: [
      { role: "system", content: 'Reply in JSON with "ledger_code" and "reason".' },
      { role: "user", content: `${data.id} from ${data.supplier}` },
    ],
  });
  const { ledger_code } = JSON.parse(completion.choices[0].message.content);
  await post("/bills", { reference: data.id, ledger_code, amount_cents: data.amount_cents }, 409);

  if (!bugs.includes("repeats-approval")) {
    const earlier = await ledger(`/approvals?reference=${data.id}`).then((res) => res.json());
    if (earlier.data.length > 0) return;
  }
  await post("/approvals", { reference: data.id, approver: "finance" });
}

const worker = new Worker("bills", enterBill, { connection: { url: process.env.REDIS_URL } });
worker.on("completed", (job) => console.log(`✔ bill ${job.data.id} entered`));
worker.on("failed", (job, error) => {
  if (job.finishedOn) console.log(`✖ bill ${job.data?.id} abandoned: ${error.message}`);
  else console.log(`… bill ${job.data?.id} will be retried: ${error.message}`);
});
worker.on("error", (error) => console.error("worker error", error));
