// One conversation on each Node model SDK, with its default settings: the model calls a tool, gets
// the result, and answers. `how` is `whole`, `events` (the stream, iterated) or `helper` (the SDK's
// own accumulator). Each reply is noted in `seen.turns` as it comes, so a broken one shows too.
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import { generateText, stepCountIs, streamText } from "ai";
import OpenAI, { AzureOpenAI } from "openai";
import { z } from "zod";

const mostTurns = 3;
const apiKey = "not-a-real-key";
const model = "scripted";
const prompt = "Book the design review.";
const name = "create_event";
const inputSchema = z.object({ title: z.string(), minutes: z.number().optional() });
const schema = z.toJSONSchema(inputSchema);

function begin(seen) {
  const turn = { text: "", calls: [], stop: null, raw: [] };
  seen.turns.push(turn);
  return turn;
}

/** Repeats `step`, which fills in one turn and extends its own transcript, while tools are called. */
async function converse(seen, step) {
  for (let i = 0; i < mostTurns; i++) {
    const turn = begin(seen);
    await step(turn);
    if (turn.calls.length === 0 || !turn.stop) return;
  }
}

function chat({ url, how, cloud }, seen) {
  const { completions } = (
    cloud
      ? new AzureOpenAI({ endpoint: url.replace(/\/v1$/, ""), apiKey, apiVersion: "2024-10-21" })
      : new OpenAI({ baseURL: url, apiKey })
  ).chat;
  const messages = [{ role: "user", content: prompt }];
  const tools = [{ type: "function", function: { name, parameters: schema } }];
  const request = { model, messages, tools };
  const streamed = { ...request, stream: true, stream_options: { include_usage: true } };

  function add(turn, reply) {
    turn.raw.push(structuredClone(reply));
    const [choice] = reply.choices;
    const { content, refusal, tool_calls } = choice?.delta ?? choice?.message ?? {};
    turn.text += content ?? "";
    if (refusal) turn.refusal = true;
    for (const { index, id, function: called } of tool_calls ?? []) {
      const call = (turn.calls[index ?? turn.calls.length] ??= {
        id,
        name: called.name,
        input: "",
      });
      call.input += called.arguments ?? "";
    }
    turn.stop = choice?.finish_reason ?? turn.stop;
    turn.tokens = reply.usage?.total_tokens ?? turn.tokens;
  }

  return converse(seen, async (turn) => {
    if (how === "whole") add(turn, await completions.create(request));
    else if (how === "helper") add(turn, await completions.stream(streamed).finalChatCompletion());
    else for await (const chunk of await completions.create(streamed)) add(turn, chunk);
    for (const { id, name, input } of turn.calls)
      messages.push(
        {
          role: "assistant",
          tool_calls: [{ id, type: "function", function: { name, arguments: input } }],
        },
        { role: "tool", tool_call_id: id, content: "booked" },
      );
  });
}

function responses({ url, how }, seen) {
  const api = new OpenAI({ baseURL: url, apiKey }).responses;
  const input = [{ role: "user", content: prompt }];
  const request = { model, input, tools: [{ type: "function", name, parameters: schema }] };
  const callOf = (item) => ({ id: item.call_id, name: item.name, input: item.arguments });

  function close(turn, { status, incomplete_details, usage }) {
    turn.stop = incomplete_details?.reason ?? (status === "in_progress" ? null : status);
    turn.tokens = usage?.total_tokens;
  }
  function addWhole(turn, response) {
    turn.raw.push(response);
    const parts = response.output.flatMap((item) => (item.type === "message" ? item.content : []));
    turn.text = parts.map(({ text }) => text ?? "").join("");
    if (parts.some(({ type }) => type === "refusal")) turn.refusal = true;
    turn.calls = response.output.filter(({ type }) => type === "function_call").map(callOf);
    close(turn, response);
  }
  function addEvent(turn, event) {
    turn.raw.push(event);
    const type = event.type.replace("response.", "");
    if (type === "output_text.delta") turn.text += event.delta;
    if (type === "refusal.delta") turn.refusal = true;
    if (type === "output_item.added" && event.item.type === "function_call")
      turn.calls.push(callOf(event.item));
    if (type === "function_call_arguments.delta") turn.calls.at(-1).input += event.delta;
    if (type === "error") turn.stop = "error";
    if (event.response) close(turn, event.response);
  }

  return converse(seen, async (turn) => {
    if (how === "whole") addWhole(turn, await api.create(request));
    else if (how === "helper") addWhole(turn, await api.stream(request).finalResponse());
    else
      for await (const event of await api.create({ ...request, stream: true }))
        addEvent(turn, event);
    for (const call of turn.calls)
      input.push(
        { type: "function_call", call_id: call.id, name: call.name, arguments: call.input },
        { type: "function_call_output", call_id: call.id, output: "booked" },
      );
  });
}

function anthropic({ url, how }, seen) {
  const api = new Anthropic({ baseURL: url, apiKey }).messages;
  const messages = [{ role: "user", content: prompt }];
  const request = { model, max_tokens: 1024, messages, tools: [{ name, input_schema: schema }] };
  const tokens = (usage) => usage.input_tokens + usage.output_tokens;

  async function whole(turn) {
    const message = await (how === "whole"
      ? api.create(request)
      : api.stream(request).finalMessage());
    turn.raw.push(message);
    for (const { type, text, id, name, input } of message.content) {
      if (type === "text") turn.text += text;
      if (type === "tool_use") turn.calls.push({ id, name, input: JSON.stringify(input) });
    }
    Object.assign(turn, { stop: message.stop_reason, tokens: tokens(message.usage) });
    return message.content;
  }
  async function events(turn) {
    const blocks = [];
    let usage;
    for await (const event of await api.create({ ...request, stream: true })) {
      turn.raw.push(event);
      const { content_block: block, delta = {} } = event;
      if (block) blocks[event.index] = { ...block };
      if (block?.type === "tool_use")
        turn.calls.push({ id: block.id, name: block.name, input: "" });
      for (const key of ["text", "thinking", "signature"])
        if (delta[key]) blocks[event.index][key] += delta[key];
      turn.text += delta.text ?? "";
      if (delta.partial_json) turn.calls.at(-1).input += delta.partial_json;
      turn.stop = delta.stop_reason ?? turn.stop;
      usage = { ...usage, ...event.message?.usage, ...event.usage };
      turn.tokens = tokens(usage);
    }
    return blocks;
  }

  return converse(seen, async (turn) => {
    const content = await (how === "events" ? events : whole)(turn);
    const result = ({ id }) => ({ type: "tool_result", tool_use_id: id, content: "booked" });
    messages.push(
      { role: "assistant", content },
      { role: "user", content: turn.calls.map(result) },
    );
  });
}

const vertex = {
  vertexai: true,
  project: "calendar",
  location: "europe-west1",
  googleAuthOptions: {
    authClient: { getRequestHeaders: async () => new Headers({ authorization: `Bearer ${apiKey}` }) },
  },
};

function gemini({ url, how, cloud }, seen) {
  const { models } = new GoogleGenAI({ ...(cloud ? vertex : { apiKey }), httpOptions: { baseUrl: url } });
  const contents = [{ role: "user", parts: [{ text: prompt }] }];
  const tools = [{ functionDeclarations: [{ name, parametersJsonSchema: schema }] }];
  const request = { model, contents, config: { tools } };

  return converse(seen, async (turn) => {
    const parts = [];
    const replies =
      how === "whole"
        ? [await models.generateContent(request)]
        : await models.generateContentStream(request);
    for await (const { candidates, usageMetadata, promptFeedback } of replies) {
      turn.raw.push({ candidates, usageMetadata });
      for (const part of candidates?.[0].content?.parts ?? []) {
        parts.push(part);
        turn.text += part.text ?? "";
        const call = part.functionCall;
        if (call) turn.calls.push({ name: call.name, input: JSON.stringify(call.args) });
      }
      turn.stop = candidates?.[0].finishReason ?? promptFeedback?.blockReason ?? turn.stop;
      turn.tokens = usageMetadata?.totalTokenCount ?? turn.tokens;
    }
    const result = ({ name }) => ({ functionResponse: { name, response: { output: "booked" } } });
    contents.push({ role: "model", parts }, { role: "user", parts: turn.calls.map(result) });
  });
}

/** `ai` runs the loop and the tool itself. It hands a stream's errors to `onError`. */
async function ai({ url, how }, seen) {
  seen.ran = [];
  let turn;
  const execute = (input) => {
    seen.ran.push(input);
    return "booked";
  };
  const request = {
    model: createOpenAI({ baseURL: url, apiKey })(model),
    prompt,
    tools: { [name]: { inputSchema, execute } },
    stopWhen: stepCountIs(mostTurns),
    prepareStep: () => void (turn = begin(seen)),
    onStepFinish({ text, toolCalls, finishReason, usage, content }) {
      const calls = toolCalls.map(({ toolCallId, toolName, input }) => ({
        id: toolCallId,
        name: toolName,
        input: typeof input === "string" ? input : JSON.stringify(input),
      }));
      const stop = finishReason === "other" ? null : finishReason;
      Object.assign(turn, { text, calls, stop, tokens: usage.totalTokens, raw: content });
    },
  };
  if (how === "whole") return void (await generateText(request));
  const result = streamText({ ...request, onError: ({ error }) => seen.reported(error) });
  for await (const text of result.textStream) seen.streamed = (seen.streamed ?? "") + text;
}

export default { chat, responses, anthropic, gemini, ai };
