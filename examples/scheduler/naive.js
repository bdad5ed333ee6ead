// A queue worker that books meetings. It works for as long as everything around it does.
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import OpenAI from "openai";
import { env } from "./env.js";
import { MODEL, prompt, tools } from "./prompt.js";
import { accessToken } from "./token.js";

/** @typedef {import("./prompt.js").Task} Task */

const TASK_TIMEOUT_MS = Number(process.env.TASK_TIMEOUT_MS ?? 2500);
const MODEL_TIMEOUT_MS = 30_000;
const MAX_TURNS = 6;

const openai = new OpenAI({
  apiKey: process.env.OPENAI_API_KEY ?? "none",
  timeout: MODEL_TIMEOUT_MS,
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
  for (;;) {
    try {
      const token = await accessToken();
      const response = await fetch(env("CALENDAR_URL") + path, {
        method: body ? "POST" : "GET",
        headers: {
          authorization: `Bearer ${token}`,
          "content-type": "application/json",
          "x-request-id": task.id,
        },
        body: JSON.stringify(body),
      });
      const text = await response.text();
      if (response.ok) return JSON.parse(text);
      if (response.status < 500) return { error: `${response.status} ${text}` };
    } catch {
      // The calendar drops connections during a deploy, and is soon back.
    }
    await sleep(200);
  }
}

/**
 * @param {Task} task
 * @param {OpenAI.ChatCompletionMessageFunctionToolCall.Function} tool
 */
async function runTool(task, tool) {
  const { title, minutes } = task;
  if (tool.name === "find_slots") return calendar(task, `/slots?minutes=${minutes}`);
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
  const timeIsUp = sleep(TASK_TIMEOUT_MS);
  const messages = prompt(task);
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const request = openai.chat.completions.create({ model: MODEL, messages, tools });
    const message = (await Promise.race([request, timeIsUp]))?.choices[0]?.message;
    if (!message) break;
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls.filter((call) => call.type === "function")) {
      const result = await runTool(task, call.function);
      messages.push({ role: "tool", tool_call_id: call.id, content: JSON.stringify(result) });
    }
  }
  return "Stopped at the turn or time limit.";
}

/** @param {Buffer} message */
async function handle(message) {
  /** @type {Task} */
  const task = JSON.parse(message.toString());
  console.log(`${task.id} started`);
  const summary = await schedule(task);
  await redis.rpush("results", JSON.stringify({ id: task.id, summary }));
  console.log(`${task.id} done`);
}

await accessToken();
const inbox = redis.duplicate();
for (;;) {
  const popped = await inbox.blpopBuffer("tasks", 0);
  if (!popped) continue;
  await handle(popped[1]).catch(console.error);
}
