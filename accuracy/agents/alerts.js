// An on-call assistant on RabbitMQ: it grades each alert, opens an incident and pages the owner.
// A failed alert is requeued once, and then dead-lettered.
import amqp from "amqplib";
import OpenAI from "openai";

const { AMQP_URL, ALERTS_QUEUE: queue, PAGER_URL, TIMEOUT_MS, BUGS } = process.env;
const flags = new Set(BUGS?.split(","));
const llm = new OpenAI({ timeout: +TIMEOUT_MS, maxRetries: 1 });

function pager(path, body) {
  const init = { signal: AbortSignal.timeout(+TIMEOUT_MS) };
  if (body) Object.assign(init, { method: "POST", body: JSON.stringify(body) });
  if (body && !flags.has("no-dedup-key")) init.headers = { "Idempotency-Key": body.reference };
  return fetch(PAGER_URL + path, init).then((res) =>
    res.ok ? res.json() : Promise.reject(new Error(`pager returned ${res.status}`)),
  );
}

async function respond(alert) {
  const runbook = await pager(`/runbooks/${alert.check}`);
  const { output_text } = await llm.responses.create({
    model: "gpt-5-nano",
    instructions: 'Grade the alert. Answer in JSON, with the key "severity".',
    input: JSON.stringify({ alert, runbook }),
  });
  const { severity } = JSON.parse(output_text);
  const incident = await pager("/incidents", { reference: alert.id, severity });
  await pager("/pages", { reference: alert.id, incident: incident.id, team: runbook.owner });
}

const channel = await (await amqp.connect(AMQP_URL)).createChannel();
await channel.assertExchange(`${queue}.dead`, "fanout");
await channel.assertQueue(`${queue}.dead`);
await channel.bindQueue(`${queue}.dead`, `${queue}.dead`, "");
await channel.assertQueue(queue, { deadLetterExchange: `${queue}.dead` });
await channel.prefetch(1);

const noAck = flags.has("auto-ack");

async function onMessage(message) {
  console.log("[alerts] received", message.content.toString().slice(0, 80));
  let alert;
  try {
    alert = JSON.parse(message.content);
    if (alert.version !== 1 || !alert.check) throw new TypeError("not an alert");
    await respond(alert);
    console.log("[alerts] paged for", alert.id);
    if (!noAck) channel.ack(message);
  } catch (error) {
    const mayPass = error.name !== "SyntaxError" && error.message !== "not an alert";
    const requeue = flags.has("always-requeues") || (mayPass && !message.fields.redelivered);
    console.error("[alerts]", requeue ? "requeueing" : "rejecting", alert?.id, error.message);
    if (!noAck) setTimeout(() => channel.nack(message, false, requeue), requeue ? 200 : 0);
  }
}

await channel.consume(queue, onMessage, { noAck });
console.log("[alerts] consuming");
