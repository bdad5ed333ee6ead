// Answers 202, builds the report in the background, and calls back. If OpenAI is down, Claude
// writes the summary. The warehouse allows one export at a time, so jobs take turns.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as wait } from "node:timers/promises";

import OpenAI from "openai";

const config = {
  ...process.env,
  callMs: Number(process.env.TIMEOUT_MS),
  slowMs: process.env.TIMEOUT_MS * 1.5,
  jobMs: process.env.TIMEOUT_MS * 4,
};
const planted = Object.fromEntries((config.BUGS ?? "").split(",").map((name) => [name, true]));
const openai = new OpenAI({ maxRetries: 1, timeout: config.callMs * 3 });

const logfmt = (level, job, msg) => console.log(`level=${level} job=${job.id} msg="${msg}"`);

async function call(url, { signal, body }) {
  const timeout = AbortSignal.timeout(config.callMs);
  const response = await fetch(url, {
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).finally(() => timeout.aborted); // AbortSignal.any alone would let the timeout be collected.
  if (!response.ok) throw new Error(`${response.status} from ${new URL(url).pathname}`);
  return response.json();
}

async function exportRows(job, signal) {
  const body = { reference: job.id, table: job.table };
  const { id } = await call(`${config.WAREHOUSE_URL}/exports`, { signal, body });
  for (let misses = 0; ; await wait(25 * 2 ** misses, null, { signal })) {
    try {
      const progress = await call(`${config.WAREHOUSE_URL}/exports/${id}`, { signal });
      if (progress.state === "ready") return progress.rows;
      misses = 0;
    } catch (error) {
      if (signal?.aborted || ++misses > 3) throw error;
    }
  }
}

async function summarise(job, rows, signal) {
  const input = `Summarise export ${job.id} of ${job.table}: ${rows} rows.`;
  try {
    const response = await openai.responses.create({ model: "gpt-5-mini", input }, { signal });
    if (response.status !== "completed" || !response.output_text) throw new Error("no summary");
    return response.output_text;
  } catch (error) {
    signal?.throwIfAborted();
    logfmt("error", job, `gave up on openai (${error.status ?? error.message}), asking anthropic`);
  }
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  const message = await new Anthropic({ maxRetries: 1, timeout: config.callMs }).messages.create(
    { model: "claude-haiku-4-5", max_tokens: 400, messages: [{ role: "user", content: input }] },
    { signal },
  );
  return message.content[0].text;
}

async function build(job, signal) {
  const text = await summarise(job, await exportRows(job, signal), signal);
  const posting = call(`${config.CHAT_URL}/posts`, { signal, body: { reference: job.id, text } });
  if (planted["fire-and-forget"]) posting.catch(() => {});
  else await posting;
}

function buildInTime(job) {
  if (!planted["abandons-work"]) return build(job, AbortSignal.timeout(config.jobMs));
  const timeIsUp = wait(config.jobMs).then(() => Promise.reject(new Error("out of time")));
  return Promise.race([build(job), timeIsUp]);
}

let turn = Promise.resolve();

async function work(job) {
  const previous = turn;
  let release;
  turn = new Promise((resolve) => (release = resolve));
  await previous;
  const warn = () => planted["no-lag-warning"] || logfmt("warn", job, "running behind");
  const watchdog = setTimeout(warn, config.slowMs);
  let outcome = "completions";
  try {
    await buildInTime(job);
    logfmt("info", job, "posted");
    release();
  } catch (error) {
    if (planted["unhandled-rejection"]) throw error;
    outcome = "failures";
    logfmt("error", job, error.message);
    if (!planted["leaks-lock"]) release();
  }
  clearTimeout(watchdog);
  await call(`${config.CALLBACK_URL}/${outcome}`, { body: { reference: job.id } }).catch((error) =>
    logfmt("error", job, `callback undelivered: ${error.message}`),
  );
}

createServer(async (request, response) => {
  const job = await json(request).catch(() => ({}));
  response.statusCode = job?.version === 1 && job.id && job.table ? 202 : 400;
  response.end(response.statusCode === 202 ? "accepted" : "bad job");
  if (response.statusCode === 202) work(job);
}).listen(config.PORT, "127.0.0.1");
