// A queue worker that books meetings. Every task ends as a result, an escalation or a dead letter.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import OpenAI from "openai";
import { env } from "./env.js";
import { MODEL, prompt, tools } from "./prompt.js";
import { accessToken, discardToken } from "./token.js";

/** @typedef {import("./prompt.js").Task} Task */

// Each call's limit, times its attempts, fits inside the task's.
const TASK_TIMEOUT_MS = Number(process.env.TASK_TIMEOUT_MS ?? 12_000);
const MODEL_TIMEOUT_MS = Math.round(TASK_TIMEOUT_MS / 3);
const CALENDAR_TIMEOUT_MS = 1000;
const CALENDAR_ATTEMPTS = 3;
const SLOW_TASK_MS = 2500;
const MAX_CONCURRENT_TASKS = 16;
const MAX_TURNS = 6;

const openai = new OpenAI({
  apiKey: process.env.OPENAI_API_KEY ?? "none",
  timeout: MODEL_TIMEOUT_MS,
  maxRetries: 1,
});
const redis = new Redis(env("REDIS_URL"));

/**
 * Calls the calendar. A refusal comes back as `{error}`, for the model to read.
 * @param {Task} task
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<{id?: string, error?: string}>}
 */
async function calendar(task, path, body) {
  for (let attempt = 1; ; attempt++) {
    try {
      const token = await accessToken();
      const response = await fetch(env("CALENDAR_URL") + path, {
        method: body ? "POST" : "GET",
        headers: {
          authorization: `Bearer ${token}`,
          "content-type": "application/json",
          "x-request-id": task.id,
          // A write whose reply was lost is then safe to send again.
          ...(body && { "idempotency-key": task.id + path }),
        },
        body: JSON.stringify(body),
        signal: AbortSignal.timeout(CALENDAR_TIMEOUT_MS),
      });
      const text = await response.text();
      if (response.ok) return JSON.parse(text);
      if (response.status === 401) discardToken(token);
      else if (response.status < 500) return { error: `${response.status} ${text}` };
      throw new Error(`status ${response.status}`);
    } catch (error) {
      if (attempt === CALENDAR_ATTEMPTS) {
        throw new Error(`calendar ${path} failed ${attempt} times: ${error}`, { cause: error });
      }
    }
    await sleep(100 * 2 ** attempt * (1 + Math.random() / 4));
  }
}

/**
 * @param {Task} task
 * @param {OpenAI.ChatCompletionMessageFunctionToolCall.Function} tool
 */
async function runTool(task, tool) {
  const { title, minutes } = task;
  if (tool.name === "find_slots") return calendar(task, `/slots?minutes=${minutes}`);
  if (tool.name !== "book_meeting") return { error: `there is no tool ${tool.name}` };
  const { start } = JSON.parse(tool.arguments);
  const event = await calendar(task, "/events", { title, start, minutes });
  if (event.error) return event;
  const invitees = task.attendees.map((email) => ({ email }));
  return calendar(task, "/invitations", { event: event.id, invitees });
}

/**
 * @param {Task} task
 * @returns {Promise<string | null>} the model's summary
 */
async function schedule(task) {
  const signal = AbortSignal.timeout(TASK_TIMEOUT_MS);
  const messages = prompt(task);
  let booked = false;
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const request = openai.chat.completions.create({ model: MODEL, messages, tools }, { signal });
    const message = (await request).choices[0]?.message;
    if (!message) break;
    if (!message.tool_calls?.length) {
      // Success is what the calendar confirmed, whatever the model says.
      if (!booked) throw new Error(`nothing was booked: ${message.content}`);
      return message.content;
    }
    messages.push(message);
    for (const call of message.tool_calls.filter((call) => call.type === "function")) {
      const result = await runTool(task, call.function);
      booked ||= call.function.name === "book_meeting" && !result.error;
      messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
    }
  }
  throw new Error("the model gave no final answer");
}

/**
 * @param {Buffer} message
 * @returns {Task}
 */
function parseTask(message) {
  const task = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(message));
  const isText = (/** @type {unknown} */ value) => typeof value === "string" && value !== "";
  if (task?.version !== 1) throw new Error("version must be 1");
  if (!isText(task.id) || !isText(task.title)) throw new Error("id and title must be text");
  if (!Number.isInteger(task.minutes) || task.minutes < 1) {
    throw new Error("minutes must be a whole number above 0");
  }
  if (!Array.isArray(task.attendees) || !task.attendees.length || !task.attendees.every(isText)) {
    throw new Error("attendees must be a list of addresses");
  }
  return task;
}

/** @param {Buffer} message */
async function handle(message) {
  /** @type {Task} */
  let task;
  try {
    task = parseTask(message);
  } catch (error) {
    await redis.rpush("tasks-dead", message);
    console.error(`rejected a message: ${error}`);
    return;
  }
  console.log(`${task.id} started`);
  const warning = `${task.id} warning: slow, still running after ${SLOW_TASK_MS} ms`;
  const slow = setTimeout(console.warn, SLOW_TASK_MS, warning);
  try {
    const summary = await schedule(task);
    await redis.rpush("results", JSON.stringify({ id: task.id, summary }));
    console.log(`${task.id} done`);
  } catch (error) {
    await redis.rpush("escalations", JSON.stringify({ task, reason: String(error) }));
    console.error(`${task.id} gave up and escalated: ${error}`);
  } finally {
    clearTimeout(slow);
  }
}

await accessToken();
const inbox = redis.duplicate();
/** @type {Set<Promise<void>>} */
const running = new Set();
for (;;) {
  const popped = await inbox.blpopBuffer("tasks", 0);
  if (!popped) continue;
  const work = handle(popped[1]).catch(console.error);
  running.add(work);
  work.then(() => running.delete(work));
  if (running.size === MAX_CONCURRENT_TASKS) await Promise.race(running);
}
