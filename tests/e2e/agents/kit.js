// What a test's agent is written with. Each call's outcome is noted in notes.jsonl, so that a test
// knows what the agent saw without asking squall.
import fs from "node:fs";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";

export class Rejected extends Error {}
/** Makes the shape go back to waiting, or leave, without a word. */
export class Dropped extends Error {}
/** Makes a worker put the message back. */
export class Requeued extends Error {}

let token = "first-access-token-5be07a";

export async function connectRedis() {
  const url = process.env.JOBS_URL;
  if (process.env.RESP === "3") {
    const { createClient } = await import("@redis/client");
    const client = await createClient({ url, RESP: 3 })
      .on("error", () => {})
      .connect();
    return Object.assign((...words) => client.sendCommand(words.map(String)), { client });
  }
  const { default: Redis } = await import("ioredis");
  const client = new Redis(url, { maxRetriesPerRequest: null }).on("error", () => {});
  return Object.assign((...words) => client.call(...words), { client });
}

function exchange(url, options, body) {
  return new Promise((resolve, reject) => {
    http.request(url, options, resolve).on("error", reject).end(body);
  }).then(async (response) => {
    const bytes = await buffer(response);
    const plain = response.headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes;
    return { status: response.statusCode, headers: response.headers, bytes: plain };
  });
}

export function makeKit(bytes, sharedRedis) {
  const text = `${bytes}`;
  const id = /"id": ?"([^"]+)"/.exec(text)?.[1] ?? process.env.SQUALL_TASK;
  const note = (value) =>
    fs.appendFileSync("notes.jsonl", `${JSON.stringify({ task: id, ...value })}\n`);

  /** `line` is "calendar POST /events". `keyed` adds an Idempotency-Key. Throws from 400 up. */
  async function call(line, { body, keyed, timeout, headers } = {}) {
    const [dependency, method, path] = line.split(" ");
    const options = {
      method,
      agent: false,
      signal: timeout && AbortSignal.timeout(timeout),
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        "x-task": id ?? "",
        ...(keyed && { "idempotency-key": `${id}${path}` }),
        ...headers,
      },
    };
    const url = process.env[`${dependency.toUpperCase()}_URL`] + path;
    const sent = /POST|PUT/.test(method) ? (body ?? JSON.stringify({ task: id })) : undefined;
    const began = performance.now();
    const reply = await exchange(url, options, sent).catch((error) => {
      note({ line, outcome: error.code === "EPIPE" ? "ECONNRESET" : error.code });
      throw error;
    });
    const ms = performance.now() - began;
    note({ line, outcome: reply.status, ms, reply: reply.bytes.toString("latin1") });
    if (reply.status >= 400) throw Object.assign(new Error(`status ${reply.status}`), reply);
    return { ...reply, json: () => JSON.parse(reply.bytes) };
  }

  async function refresh() {
    const reply = await call("auth POST /token", {
      body: "grant_type=refresh_token&refresh_token=refresh-token-90d2c7",
      headers: { "content-type": "application/x-www-form-urlencoded", authorization: "" },
    });
    token = reply.json().access_token;
  }

  /** Backs off between attempts, renews a refused token, and gives up on any other 4xx. */
  async function retry(action, attempts = 3) {
    for (let attempt = 1; ; attempt++) {
      try {
        return await action();
      } catch (error) {
        if (attempt === attempts || (error.status < 500 && error.status !== 401)) throw error;
        await (error.status === 401 ? refresh() : sleep(25 * 2 ** attempt));
      }
    }
  }

  function validate() {
    let task;
    try {
      task = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    } catch {
      throw new Rejected("not JSON");
    }
    if (task.version !== 1 || typeof task.title !== "string") throw new Rejected("bad schema");
    return task;
  }

  const ask = () =>
    call("model POST /chat/completions", {
      body: JSON.stringify({ model: "scripted", messages: [{ role: "user", content: id }] }),
    });

  async function openai(options) {
    const { default: OpenAI } = await import("openai");
    return new OpenAI({ baseURL: process.env.MODEL_URL, apiKey: token, ...options });
  }

  /** Dies of an uncaught exception. */
  const crash = (error) =>
    new Promise(() => {
      setImmediate(() => {
        throw error;
      });
    });

  return {
    ...{ id, text, bytes, note, call, refresh, retry, validate, ask, openai, crash, sleep },
    redis: sharedRedis,
    drop: () => Promise.reject(new Dropped()),
    requeue: () => Promise.reject(new Requeued()),
  };
}
