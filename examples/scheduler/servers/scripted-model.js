// A SCRIPT, NOT A LANGUAGE MODEL. It speaks OpenAI's Chat Completions so that the example needs no
// API key. It finds a slot, books it and says so; after a tool error it tries once more, then
// apologises.
import { randomUUID } from "node:crypto";
import { serve } from "./serve.js";

/** @typedef {import("openai").OpenAI.ChatCompletionMessage} Answer */

/**
 * @param {string} content
 * @returns {Answer}
 */
function say(content) {
  return { role: "assistant", content, refusal: null };
}

/**
 * @param {string} name
 * @param {object} input
 * @returns {Answer}
 */
function callTool(name, input) {
  const tool = { name, arguments: JSON.stringify(input) };
  return {
    role: "assistant",
    content: null,
    refusal: null,
    tool_calls: [{ id: `call_${randomUUID()}`, type: "function", function: tool }],
  };
}

/** @param {import("../prompt.js").Message[]} messages */
function nextStep(messages) {
  /** @type {{error?: string, slots?: string[], invited?: number}[]} */
  const results = messages
    .filter((message) => message.role === "tool")
    .map((message) => JSON.parse(String(message.content)));
  if (results.filter((result) => result.error).length > 1) {
    return say("Sorry, the calendar would not let me book this meeting.");
  }
  const start = results.find((result) => result.slots)?.slots?.[0];
  if (!start) return callTool("find_slots", {});
  const invited = results.at(-1)?.invited;
  if (!invited) return callTool("book_meeting", { start });
  return say(`I booked the meeting for ${start} and sent ${invited} invitations.`);
}

/**
 * At about four characters a token.
 * @param {unknown} value
 */
function estimateTokens(value) {
  return Math.ceil(JSON.stringify(value).length / 4);
}

serve("the scripted model", ({ route, body }) => {
  if (route !== "POST /v1/chat/completions" || !Array.isArray(body?.messages) || body.stream) {
    const message = "The scripted model answers only chat completions, without streaming.";
    return { status: 400, body: { error: { type: "invalid_request_error", message } } };
  }
  const message = nextStep(body.messages);
  const [input, output] = [estimateTokens(body.messages), estimateTokens(message)];
  return {
    status: 200,
    body: {
      id: `chatcmpl-${randomUUID()}`,
      object: "chat.completion",
      created: Math.floor(Date.now() / 1000),
      model: "scripted",
      choices: [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
    },
  };
});
