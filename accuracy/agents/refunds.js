// One refund a process: the model drives the tools, and its last words are the answer.
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import OpenAI from "openai";

const { PAYMENTS_URL, MAIL_URL, TIMEOUT_MS, BUGS = "" } = process.env;
const bug = (name) => BUGS.split(",").includes(name);

const request = await json(process.stdin);
const openai = new OpenAI({ timeout: Number(TIMEOUT_MS) * 2 });

async function send(url, { body, key } = {}) {
  const headers = { "content-type": "application/json" };
  if (key) headers["idempotency-key"] = key;
  const waitsForEver = bug("no-timeout") && url.includes("/orders/");
  for (let attempt = 1; ; attempt++) {
    let wait = 200 + Math.random() * 100;
    try {
      const response = await fetch(url, {
        method: body ? "POST" : "GET",
        headers,
        body: body && JSON.stringify({ ...body, reference: request.id }),
        signal: waitsForEver ? undefined : AbortSignal.timeout(Number(TIMEOUT_MS)),
      });
      if (response.ok) return await response.json();
      wait = Number(response.headers.get("retry-after")) * 1000 || wait;
      throw new Error(`HTTP ${response.status}`);
    } catch (error) {
      if (attempt === 2) throw error;
      console.error(`[refunds] ${new URL(url).pathname}: ${error.message}; retrying`);
      await sleep(wait);
    }
  }
}

function refundKey(callId) {
  if (bug("no-idempotency-key")) return undefined;
  return bug("key-per-tool-call") ? callId : `refund-${request.id}`;
}

const handlers = {
  get_order: ({ order }) => send(`${PAYMENTS_URL}/orders/${order}`),
  get_policy: () => send(`${PAYMENTS_URL}/policies/refunds`),
  issue_refund: (body, callId) => send(`${PAYMENTS_URL}/refunds`, { body, key: refundKey(callId) }),
  async email_customer(body) {
    const sending = send(`${MAIL_URL}/emails`, { body, key: `email-${request.id}` });
    return bug("swallows-mail-errors") ? sending.catch(() => ({ queued: true })) : sending;
  },
};

const tool = (name, description, properties = {}) => ({
  type: "function",
  function: { name, description, parameters: { type: "object", properties } },
});
const string = { type: "string" };
const tools = [
  tool("get_order", "Look up an order", { order: string }),
  tool("get_policy", "Read the refund policy"),
  tool("issue_refund", "Refund an order", { order: string, amount_cents: { type: "integer" } }),
  tool("email_customer", "Write to the customer", { to: string, text: string }),
];

async function runTool({ id, function: { name, arguments: input } }) {
  let result;
  try {
    result = await handlers[name](JSON.parse(input), id);
  } catch (error) {
    console.error(`[refunds] tool ${name}: ${error.message}`);
    const advice = bug("no-turn-limit") ? " Please try again." : "";
    result = { error: `${error.message}.${advice}` };
  }
  return { role: "tool", tool_call_id: id, content: JSON.stringify(result) };
}

async function converse() {
  const messages = [
    { role: "system", content: "You handle refunds. Check the policy, refund, tell the customer." },
    { role: "user", content: `Case ${request.id}: ${request.message}` },
  ];
  for (let turn = 0; turn < 10 || bug("no-turn-limit"); turn++) {
    const completion = await openai.chat.completions.create({ model: "gpt-4.1", messages, tools });
    const { message } = completion.choices[0];
    if (!message.tool_calls) {
      if (!message.content) throw new Error("the model said nothing");
      return message.content;
    }
    messages.push(message, ...(await Promise.all(message.tool_calls.map(runTool))));
  }
  throw new Error("too many turns");
}

try {
  console.log(await converse());
} catch (error) {
  if (bug("no-catch")) throw error;
  console.error(error);
  console.log("Sorry, the assistant is unavailable. Your case has been kept open.");
  process.exitCode = 1;
}
