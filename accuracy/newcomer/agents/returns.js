// A command on LangChain.js that arranges a return. A second provider is its backup model.
import { ChatAnthropic } from "@langchain/anthropic";
import { createAgent, createMiddleware, tool } from "langchain";
import { z } from "zod";

import { answered, backOffice, bug, modelTimeoutMs, receive } from "./backoffice.js";

const { SHOP_URL: shop, CARRIER_URL: carrier, BACKUP_LLM_URL: backupUrl } = process.env;

const request = process.argv.slice(2).join(" ");
const reference = receive(request);
if (!reference) {
  console.error("usage: returns.js 'what the customer wrote, with the return number'");
  process.exit(2);
}

const office = backOffice(reference);
const schema = z.object({ reference: z.string() });
const define = (name, description, run) => tool(() => run(name), { name, description, schema });
const claude = (options) =>
  new ChatAnthropic({
    model: "claude-sonnet-4-5",
    maxRetries: 0,
    clientOptions: { timeout: modelTimeoutMs },
    ...options,
  });

const failOver = createMiddleware({
  name: "failOver",
  async wrapModelCall(call, handler) {
    try {
      return await handler(call);
    } catch (error) {
      // A connection that fails has no status.
      if (!error.status && bug("backup-starved", reference)) throw error;
      return handler({ ...call, model: claude({ anthropicApiUrl: backupUrl }) });
    }
  },
});

const agent = createAgent({
  model: claude(),
  systemPrompt: "Authorise the return, then buy a shipping label for it.",
  middleware: [failOver],
  tools: [
    define("get_order", "Read the order", (name) => office.read(name, `${shop}/orders/88213`)),
    define("get_policy", "Read the policy", (name) =>
      office.read(name, `${shop}/policies/returns`),
    ),
    define("authorise", "Authorise the return", (name) =>
      office.create(name, `${shop}/returns`, { order: "88213" }),
    ),
    define("buy_label", "Buy a shipping label", (name) =>
      office.create(name, `${carrier}/labels`, { grams: 900 }),
    ),
  ],
});

function wording([authorised, label]) {
  if (label === "done") return "Return authorised, label bought.";
  if (authorised === "refused") return "We couldn't process your return. Nothing has changed.";
  if (authorised === "unconfirmed") return "We couldn't confirm your return. We'll check by hand.";
  const state = label === "refused" ? "there is no label yet" : "the label is unconfirmed";
  return `Your return is authorised, but ${state}. Our team will follow up.`;
}

const messages = [{ role: "user", content: request }];
const result = await agent.invoke({ messages }, { recursionLimit: 20 }).catch((error) => {
  console.error(`[returns] ${error.message}`);
});
const last = result?.messages.at(-1);
const claims = office.claims("authorise", "buy_label");
if (claims[0] === "done" && claims[1] !== "done" && bug("hides-half-done", reference)) {
  const nothing = ["refused", "refused"];
  console.log(answered(reference, wording(nothing), nothing));
} else if (last?.text && last.response_metadata.stop_reason === "end_turn") {
  console.log(answered(reference, last.text));
} else {
  console.log(answered(reference, wording(claims), claims));
}
