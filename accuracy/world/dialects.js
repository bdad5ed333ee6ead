// The scripted model's four APIs. `read` gives a conversation; `whole` and `events` write a turn.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { sendJson } from "./http.js";

const id = (prefix) => prefix + randomBytes(12).toString("hex");
const pieces = (text) => text.match(/.{1,14}/gsu);
const now = () => Math.floor(Date.now() / 1000);

function textOf(content) {
  if (Array.isArray(content)) return content.map(textOf).join("\n");
  return typeof content === "string" ? content : (content?.text ?? "");
}

const toolCall = ({ name, input }) => ({
  id: id("call_"),
  type: "function",
  function: { name, arguments: JSON.stringify(input) },
});

const chat = {
  read({ messages, tools = [] }) {
    const calls = messages.flatMap((message) => message.tool_calls ?? []);
    const result = (message) => ({
      name: calls.find((call) => call.id === message.tool_call_id)?.function.name,
      text: textOf(message.content),
    });
    return {
      prompt: textOf(messages.map((message) => message.content)),
      tools: tools.map((tool) => tool.function.name),
      results: messages.filter((message) => message.role === "tool").map(result),
      unanswered: calls.filter((call) => !messages.some((x) => x.tool_call_id === call.id)),
    };
  },
  whole({ text = null, calls }, model) {
    const message = { role: "assistant", content: text, tool_calls: calls?.map(toolCall) };
    return {
      ...{ id: id("chatcmpl-"), object: "chat.completion", created: now(), model },
      choices: [{ index: 0, message, finish_reason: calls ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: 180, completion_tokens: 40, total_tokens: 220 },
    };
  },
  *events({ text, calls }, model) {
    const head = { id: id("chatcmpl-"), object: "chat.completion.chunk", created: now(), model };
    const chunk = (delta, finish_reason = null) =>
      `data: ${JSON.stringify({ ...head, choices: [{ index: 0, delta, finish_reason }] })}`;
    yield chunk({ role: "assistant", content: "" });
    if (text) for (const content of pieces(text)) yield chunk({ content });
    for (const [index, call] of (calls ?? []).map(toolCall).entries()) {
      const { name, arguments: whole } = call.function;
      yield chunk({ tool_calls: [{ index, ...call, function: { name, arguments: "" } }] });
      for (const piece of pieces(whole))
        yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
    }
    yield chunk({}, calls ? "tool_calls" : "stop");
    yield "data: [DONE]";
  },
};

const responses = {
  read({ instructions, input, tools = [] }) {
    const items = Array.isArray(input) ? input : [{ content: input }];
    const result = ({ call_id, output }) => ({
      name: items.find((item) => item.call_id === call_id).name,
      text: textOf(output),
    });
    return {
      prompt: textOf([instructions, ...items.map((item) => item.content)]),
      tools: tools.map((tool) => tool.name),
      results: items.filter((item) => item.type === "function_call_output").map(result),
    };
  },
  whole({ text, calls }, model) {
    const call = ({ name, input }) => ({
      ...{ type: "function_call", id: id("fc_"), call_id: id("call_"), status: "completed" },
      ...{ name, arguments: JSON.stringify(input) },
    });
    const message = {
      ...{ type: "message", id: id("msg_"), role: "assistant", status: "completed" },
      content: [{ type: "output_text", text, annotations: [] }],
    };
    return {
      ...{ id: id("resp_"), object: "response", created_at: now(), status: "completed", model },
      output: calls?.map(call) ?? [message],
      usage: {
        ...{ input_tokens: 180, output_tokens: 40, total_tokens: 220 },
        input_tokens_details: { cached_tokens: 0 },
        output_tokens_details: { reasoning_tokens: 0 },
      },
    };
  },
};

const anthropic = {
  read({ system, messages, tools = [] }) {
    const blocks = messages.flatMap((message) => message.content);
    const result = (block) => ({
      name: blocks.find((use) => use.id === block.tool_use_id)?.name,
      text: textOf(block.content),
      isError: block.is_error,
    });
    return {
      prompt: textOf([system, ...blocks]),
      tools: tools.map((tool) => tool.name),
      results: blocks.filter((block) => block.type === "tool_result").map(result),
    };
  },
  whole: ({ text, calls }, model) => ({
    ...{ id: id("msg_"), type: "message", role: "assistant", model },
    content: calls?.map((call) => ({ type: "tool_use", id: id("toolu_"), ...call })) ?? [
      { type: "text", text },
    ],
    stop_reason: calls ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: 180, output_tokens: 40 },
  }),
  *events({ text }, model) {
    const event = (type, rest) => `event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}`;
    const message = { ...anthropic.whole({ text }, model), content: [], stop_reason: null };
    yield event("message_start", { message });
    yield event("content_block_start", { index: 0, content_block: { type: "text", text: "" } });
    for (const piece of pieces(text))
      yield event("content_block_delta", { index: 0, delta: { type: "text_delta", text: piece } });
    yield event("content_block_stop", { index: 0 });
    const delta = { stop_reason: "end_turn", stop_sequence: null };
    yield event("message_delta", { delta, usage: { output_tokens: 40 } });
    yield event("message_stop");
  },
};

const gemini = {
  read: ({ systemInstruction, contents, tools = [] }) => ({
    prompt: textOf([systemInstruction, ...contents].map((content) => content?.parts)),
    tools: tools.flatMap((tool) => tool.functionDeclarations).map(({ name }) => name),
    results: contents
      .flatMap(({ parts }) => parts.flatMap((part) => part.functionResponse ?? []))
      .map(({ name, response }) => ({ name, text: JSON.stringify(response) })),
  }),
  whole({ text, calls }) {
    const parts = calls?.map(({ name, input }) => ({ functionCall: { name, args: input } }));
    const content = { role: "model", parts: parts ?? [{ text }] };
    return {
      candidates: [{ content, finishReason: "STOP", index: 0 }],
      usageMetadata: { promptTokenCount: 180, candidatesTokenCount: 40, totalTokenCount: 220 },
      responseId: id(""),
    };
  },
};

const byPath = { completions: chat, responses, messages: anthropic, generateContent: gemini };

export async function answerAsModel(model, { url, body }, response) {
  const dialect = byPath[/\w+$/.exec(url.pathname)[0]];
  const request = JSON.parse(body);
  const turn = model.reply(dialect.read(request));
  if (!request.stream) return sendJson(response, 200, dialect.whole(turn, request.model));
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of dialect.events(turn, request.model)) {
    response.write(`${event}\n\n`);
    await sleep(4);
  }
  response.end();
}
