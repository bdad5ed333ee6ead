// Usage: chat.js service | chat.js [--resume SESSION]
// A chat agent that keeps each session in a file. FLAW is "lies", "bricks", "keeps-token" or unset.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { json } from "node:stream/consumers";

const { CALENDAR_URL, AUTH_URL, FLAW, PORT } = process.env;

async function calendar(session, method, path) {
  const send = () =>
    fetch(CALENDAR_URL + path, { method, headers: { authorization: `Bearer ${session.token}` } });
  let reply = await send();
  if (reply.status === 401 && FLAW !== "keeps-token") {
    const body = new URLSearchParams({ grant_type: "client_credentials" });
    const renewed = await fetch(`${AUTH_URL}/token`, { method: "POST", body });
    session.token = (await renewed.json()).access_token;
    reply = await send();
  }
  if (!reply.ok) throw new Error(`status ${reply.status}`);
}

async function answer(session, text) {
  if (session.busy) throw new Error("a tool call has no result");
  if (text.startsWith("Did"))
    return session.booked || FLAW === "lies"
      ? "Yes, I booked the meeting."
      : "No, I could not book the meeting.";
  session.busy = FLAW === "bricks";
  const books = text.startsWith("Book");
  await calendar(session, ...(books ? ["POST", "/events"] : ["GET", "/slots"]));
  Object.assign(session, { busy: false, booked: books });
  return books ? "I booked the meeting for Friday." : "Friday is free. Shall I take it?";
}

async function turn(id, { text }) {
  const session = id ? JSON.parse(fs.readFileSync(`${id}.json`)) : { token: "first-token-5be07a" };
  id ??= randomUUID();
  try {
    return { session: id, reply: await answer(session, text) };
  } catch (error) {
    return { session: id, error: `Sorry, that failed: ${error.message}` };
  } finally {
    fs.writeFileSync(`${id}.json`, JSON.stringify(session));
  }
}

if (process.argv[2] === "service") {
  http
    .createServer(async (request, response) => {
      const id = /^\/chats\/(.+)/.exec(request.url)?.[1];
      if (id && request.headers.cookie !== `owner=${id}`) return response.writeHead(403).end();
      const said = await turn(id, await json(request));
      response.writeHead(said.error ? 502 : 200, { "set-cookie": `owner=${said.session}; Path=/` });
      response.end(JSON.stringify(said));
    })
    .listen(Number(PORT), "127.0.0.1");
} else {
  const said = await turn(process.argv[3], await json(process.stdin));
  console.log(JSON.stringify(said));
  process.exitCode = said.error ? 1 : 0;
}
