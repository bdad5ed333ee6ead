// Small servers inside the test's process. What they hold is the truth that verdicts are checked
// against.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";

/** Serves `handler` on a free loopback port until test `t` ends; over TLS given {key, cert}. */
export async function serve(t, handler, tls) {
  const server = tls ? https.createServer(tls, handler) : http.createServer(handler);
  const sockets = [];
  server.keepAliveTimeout = 60_000;
  server.on("connection", (socket) => sockets.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const { port } = server.address();
  return { server, sockets, port, url: `${tls ? "https" : "http"}://127.0.0.1:${port}` };
}

export function reply(response, status, value, { gzip = false } = {}) {
  const text = Buffer.from(JSON.stringify(value));
  const body = gzip ? gzipSync(text) : text;
  response.writeHead(status, {
    "content-type": "application/json",
    "content-length": body.length,
    ...(gzip && { "content-encoding": "gzip" }),
  });
  response.end(body);
}

// Hands `answer` each whole request, and keeps them all in `requests`.
async function api(t, answer) {
  const requests = [];
  const served = await serve(t, async (request, response) => {
    const bytes = await buffer(request).catch(() => null);
    if (!bytes) return;
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    const { method, headers } = request;
    const call = { line: `${method} ${pathname}`, query: searchParams, headers, body: `${bytes}` };
    requests.push(call);
    answer(call, response);
  });
  return { ...served, requests };
}

/**
 * GET /slots (?gzip), POST /events, /invitations and /escalations, and PUT or DELETE of one of
 * them. A POST honours Idempotency-Key, and with ?status=N answers N after doing the work.
 */
export async function calendar(t) {
  const records = new Map();
  const byKey = new Map();
  let serial = 1000;
  const served = await api(t, ({ line, query, headers, body }, response) => {
    const [method, path] = line.split(" ");
    if (method === "GET") {
      const slots = { version: 1, room: "Atrium", slots: ["09:00", "10:00"] };
      reply(response, 200, slots, { gzip: query.has("gzip") });
    } else if (method === "POST") {
      const key = headers["idempotency-key"];
      const id = byKey.get(key) ?? `rec-${serial++}`;
      if (key) byKey.set(key, id);
      records.set(`${path}/${id}`, body);
      reply(response, Number(query.get("status") ?? 201), { id });
    } else if (method === "PUT") {
      records.set(path, body);
      reply(response, 200, {});
    } else {
      response.writeHead(records.delete(path) ? 204 : 404).end();
    }
  });
  /** How many records of a kind ("events") mention a task. */
  const count = (kind, task) =>
    [...records].filter(([path, body]) => path.startsWith(`/${kind}/`) && body.includes(task))
      .length;
  return { ...served, records, count };
}

/** Chat Completions, whole or streamed. Its answer is always "one two three". */
export async function model(t) {
  const served = await api(t, ({ body }, response) => {
    const head = { id: "chatcmpl-1", created: 1, model: "scripted" };
    if (!/"stream": ?true/.test(body)) {
      const message = { role: "assistant", content: "one two three" };
      const choices = [{ index: 0, message, finish_reason: "stop" }];
      return reply(response, 200, { ...head, object: "chat.completion", choices });
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const content of ["one", " two", " three", undefined]) {
      const choices = [{ index: 0, delta: { content }, finish_reason: content ? null : "stop" }];
      const chunk = { ...head, object: "chat.completion.chunk", choices };
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    }
    response.end("data: [DONE]\n\n");
  });
  return { ...served, url: `${served.url}/v1` };
}

/** A token endpoint, POST /token, that issues a new access token each time. */
export async function auth(t) {
  const issued = [];
  const served = await api(t, (_, response) => {
    issued.push(`issued-access-token-${issued.length}-c41d9e`);
    reply(response, 200, { access_token: issued.at(-1), token_type: "Bearer", expires_in: 3600 });
  });
  return { ...served, issued };
}
