// Usage: node upstream.js http|h2c|tls PORT…
// An upstream in a process of its own, so that the soak can kill it. It answers a request with that
// request's own body, or at /chat/completions with its words as a stream.
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { eventsOf } from "./model-stream.js";

async function answer(request, response) {
  if (request.url === "/duplex") return request.pipe(response);
  const body = await buffer(request);
  if (request.url !== "/chat/completions") return response.end(body);
  response.setHeader("content-type", "text/event-stream");
  for (const event of eventsOf(JSON.parse(body).words)) {
    response.write(event);
    await sleep(30);
  }
  response.end();
}

function handle(request, response) {
  for (const stream of [request, response]) stream.on("error", () => {});
  answer(request, response).catch(() => response.destroy());
}

const [kind, ...ports] = process.argv.slice(2);
const tls = () => ({ key: fs.readFileSync("key.pem"), cert: fs.readFileSync("cert.pem") });
const servers = {
  http: () => http.createServer(handle),
  h2c: () => http2.createServer({ maxSessionMemory: 500 }, handle),
  tls: () => http2.createSecureServer({ ...tls(), allowHTTP1: true, maxSessionMemory: 500 }, handle),
};
for (const port of ports) servers[kind]().listen(Number(port), "127.0.0.1");
