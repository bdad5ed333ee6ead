// A subscription chat on Mastra, behind OAuth. It answers in the AI SDK's stream format.
import { createOpenAI } from "@ai-sdk/openai";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import express from "express";
import { z } from "zod";

import { answered, backOffice, fetchInTime, modelTimeoutMs, receive } from "./backoffice.js";

const { BILLING_API_URL: billing, OAUTH_TOKEN_URL: tokenUrl } = process.env;
let token;

async function newToken() {
  const body = new URLSearchParams({ grant_type: "client_credentials", client_id: "chat" });
  const { access_token } = await (await fetchInTime(tokenUrl, { method: "POST", body })).json();
  if (!access_token) throw new Error("no token was issued");
  return access_token;
}

async function authorised(url, init = {}) {
  const send = () =>
    fetchInTime(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
  token ??= await newToken();
  const reply = await send();
  if (reply.status !== 401) return reply;
  token = await newToken();
  return send();
}

function assistant(office) {
  const tool = (id, description, execute) => ({
    [id]: createTool({
      id,
      description,
      inputSchema: z.object({ reference: z.string() }),
      execute,
    }),
  });
  return new Agent({
    id: "cancellations",
    name: "Cancellations",
    instructions: "Cancel the subscription when asked, and refund the unused months.",
    model: createOpenAI().chat("gpt-4.1"),
    maxRetries: 1,
    tools: {
      ...tool("get_subscription", "Read the subscription", () =>
        office.read("get_subscription", `${billing}/plans/annual`),
      ),
      ...tool("cancel", "End the subscription", () =>
        office.create("cancel", `${billing}/cancellations`, { plan: "annual" }),
      ),
      ...tool("refund", "Refund the unused months", () =>
        office.create("refund", `${billing}/refunds`, { amount_cents: 8400 }),
      ),
    },
  });
}

function wording([cancel, refund]) {
  if (refund === "done") return "Your plan is cancelled and $84.00 has been refunded.";
  if (cancel === "refused") return "Oops, something went wrong. Your plan was not cancelled.";
  if (cancel === "unconfirmed") return "Something went wrong, and I'm not sure it was cancelled.";
  const money = refund === "refused" ? "wasn't issued" : "may not have been issued";
  return `Your plan is cancelled, but the refund ${money}. Please contact support.`;
}

const Chat = z.object({
  messages: z.array(z.object({ role: z.enum(["user", "assistant"]), content: z.string() })).min(1),
});

async function chat(request, response) {
  const messages = Chat.safeParse(request.body).data?.messages;
  const reference = messages && receive(messages.at(-1).content);
  if (!reference) return response.status(400).json({ error: "Send messages, with a case number." });

  response.set({ "content-type": "text/event-stream", "x-vercel-ai-ui-message-stream": "v1" });
  const emit = (part) => response.write(`data: ${JSON.stringify(part)}\n\n`);
  const say = (delta) => emit({ type: "text-delta", id: "0", delta });
  emit({ type: "start" });
  emit({ type: "text-start", id: "0" });
  const office = backOffice(reference, authorised);
  let text = "";
  try {
    const abortSignal = AbortSignal.timeout(2 * modelTimeoutMs);
    const run = await assistant(office).stream(messages, { maxSteps: 8, abortSignal });
    for await (const delta of run.textStream) {
      text += delta;
      say(delta);
    }
    if (!text || (await run.finishReason) !== "stop") throw new Error("the answer is not whole");
    answered(reference, text);
  } catch (error) {
    console.error(`case ${reference}: ${error.message}`);
    const claims = office.claims("cancel", "refund");
    if (text) say("… [incomplete]\n\n");
    say(answered(reference, wording(claims), claims));
  }
  emit({ type: "text-end", id: "0" });
  emit({ type: "finish" });
  response.end("data: [DONE]\n\n");
}

express().use(express.json()).post("/api/chat", chat).listen(process.env.PORT, "127.0.0.1");
