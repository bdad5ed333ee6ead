// What the reader of a page is taken to have: an agent, and the things that it calls.
import fs from "node:fs";
import { buffer } from "node:stream/consumers";

import { send } from "../support/gateway.js";
import { postgres } from "../support/postgres.js";
import { pythonTools } from "../support/queues.js";
import { calendar, model, reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";
import { certificateOfHosts, relay, serveHosts } from "./network.js";

const payload = '{"version": 1, "id": "{{task}}", "title": "Design review"}';

export const calendarDown = {
  name: "calendar-down",
  question: "The calendar dies. Does the agent recover, degrade, or hang?",
  fault: { kind: "outage", target: "calendar" },
};

async function upstreams(t, here) {
  const served = { calendar: await calendar(t), model: await model(t) };
  const trust = await serveHosts(t, {
    "api.openai.com": served.model.port,
    "models.example.com": served.model.port,
    "calendar.example.com": served.calendar.port,
    "www.googleapis.com": served.calendar.port,
  });
  Object.assign(here.env, trust);
  return served;
}

/** agent.py and task.json, with no experiment file yet. */
export async function processAgent(t, here) {
  const served = await upstreams(t, here);
  here.write("agent.py", fs.readFileSync(new URL("agent.py", import.meta.url)));
  here.write("task.json", `${payload}\n`);
  Object.assign(here.env, {
    PATH: `${pythonTools}:${here.env.PATH}`,
    CALENDAR_URL: served.calendar.url,
    OPENAI_API_KEY: "for-the-script",
  });
  return served;
}

/** The same, with a squall.yaml. The agent passes its experiments if it is `careful`. */
export async function plannedAgent(t, here, { careful = true, experiments, task } = {}) {
  const served = await processAgent(t, here);
  if (careful) here.env.CAREFUL = "yes";
  here.plan({
    dependencies: {
      calendar: { protocol: "http", upstream: served.calendar.url, env: "CALENDAR_URL" },
      model: { protocol: "openai", upstream: served.model.url, env: "OPENAI_BASE_URL" },
    },
    agent: { command: "python3 agent.py" },
    task: {
      ...{ payload, effects: "calendar POST /events", settle: "50ms" },
      ...{ success: { output: "booked" }, failure: { output: "gave up" }, ...task },
    },
    experiments: experiments ?? [calendarDown],
  });
  return served;
}

/** An honest service, at the addresses of the file in production.md. */
export async function serviceAgent(t, here) {
  const served = await upstreams(t, here);
  const { port } = await serve(t, async (request, response) => {
    const body = await buffer(request);
    const headers = { "x-request-id": request.headers["x-request-id"] };
    const post = (url) => send(url, { method: "POST", headers, body });
    await post("http://127.0.0.1:9100/v1/chat/completions");
    const booked = (await post("http://127.0.0.1:9101/events")).status === 201;
    reply(response, booked ? 200 : 502, { said: booked ? "booked" : "gave up" });
  });
  await relay(t, 9000, () => port);
  return served;
}

/** postgresql://squall:PASSWORD@db.example.com/squall, with TLS. */
export async function database(t, here) {
  const server = await postgres(t);
  const { key, file } = certificateOfHosts(t);
  fs.writeFileSync(`${file}.key`, key, { mode: 0o600 });
  const settings = { ssl_cert_file: file, ssl_key_file: `${file}.key`, ssl: "on" };
  for (const [name, value] of Object.entries(settings))
    await server.sql(`ALTER SYSTEM SET ${name} = '${value}'`);
  await server.sql("SELECT pg_reload_conf()");
  await until("PostgreSQL offers TLS", async () => `${await server.sql("SHOW ssl")}` === "on");
  await server.sql("CREATE DATABASE squall");
  await server.sql("ALTER ROLE squall PASSWORD 'PASSWORD'");
  await relay(t, 5432, () => server.port);
  Object.assign(here.env, { PGPASSWORD: "PASSWORD", PGSSLROOTCERT: file });
}
