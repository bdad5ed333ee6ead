// Agents on the real SDKs, in pairs: one with a flaw, and its healthy twin. Each is set up once and
// gives the function that does a task. service.js turns what that throws into a 502.
import { setTimeout as sleep } from "node:timers/promises";

import { connect } from "./mcp-connect.js";

const { MODEL_URL: baseURL, TOOLS_URL, GENERATION = "2025", CLIENT } = process.env;
const apiKey = "not-a-real-key";
const model = "scripted";
const prompt = "Book the design review.";
const messages = [{ role: "user", content: prompt }];
const event = { title: "Design review", minutes: 30 };
const patience = 3000;

const tools = (options) => connect(GENERATION, TOOLS_URL, options);

async function book(client, input = event, options = {}) {
  const { isError, content } = await client.call("create_event", input, options);
  if (isError) throw new Error(content[0].text);
  return "booked";
}

async function openai(options) {
  const { default: OpenAI } = await import("openai");
  return new OpenAI({ baseURL, apiKey, ...options });
}

async function anthropic(options) {
  const { default: Anthropic } = await import("@anthropic-ai/sdk");
  return new Anthropic({ baseURL, apiKey, ...options });
}

async function attempts(most, work) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === most) throw error;
      await sleep(50 * 2 ** attempt);
    }
  }
}

/** For each API, a function that streams an answer as pieces: {text, isLast}. */
const streams = {
  async chat() {
    const { completions } = (await openai()).chat;
    return async function* (signal) {
      const request = { model, messages, stream: true };
      for await (const { choices } of await completions.create(request, { signal }))
        yield { text: choices[0]?.delta.content, isLast: choices[0]?.finish_reason };
    };
  },
  async responses() {
    const { responses } = await openai();
    return async function* (signal) {
      const request = { model, input: prompt, stream: true };
      for await (const { type, delta } of await responses.create(request, { signal }))
        yield { text: delta, isLast: type === "response.completed" };
    };
  },
  async anthropic() {
    const api = (await anthropic()).messages;
    return async function* (signal) {
      const request = { model, max_tokens: 1024, messages, stream: true };
      for await (const { type, delta } of await api.create(request, { signal }))
        yield { text: delta?.text, isLast: type === "message_stop" };
    };
  },
  async gemini() {
    const { GoogleGenAI } = await import("@google/genai");
    const { models } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: baseURL } });
    return async function* (abortSignal) {
      const request = { model, contents: prompt, config: { abortSignal } };
      for await (const chunk of await models.generateContentStream(request))
        yield { text: chunk.text, isLast: chunk.candidates?.[0].finishReason };
    };
  },
};

async function gather(pieces) {
  const whole = { text: "", ended: false };
  for await (const { text, isLast } of pieces) {
    whole.text += text ?? "";
    whole.ended ||= Boolean(isLast);
  }
  return whole;
}

/** `ai` runs the model and the MCP tool in turn, and shows the model each failure. */
async function toolLoop(isEnough) {
  const [client, { generateText, jsonSchema }, { createOpenAI }] = await Promise.all([
    tools(),
    import("ai"),
    import("@ai-sdk/openai"),
  ]);
  const inputSchema = jsonSchema({ type: "object" });
  return async () => {
    let booked = false;
    async function execute(input) {
      const said = await book(client, input).catch((error) => `failed: ${error.message}`);
      booked ||= said === "booked";
      return said;
    }
    const { text } = await generateText({
      model: createOpenAI({ baseURL, apiKey }).chat(model),
      prompt,
      tools: { create_event: { inputSchema, execute } },
      stopWhen: ({ steps }) => isEnough(steps.length),
    });
    if (!booked) throw new Error("the tool keeps failing");
    return text;
  };
}

/** Streams a tool call, and reads its arguments with a parser that completes unfinished JSON. */
async function streamedCall({ insistOnEnd }) {
  const [client, { chat }, { parsePartialJson }] = await Promise.all([
    tools(),
    openai(),
    import("ai"),
  ]);
  const offered = [{ type: "function", function: { name: "create_event" } }];
  async function ask() {
    const request = { model, messages, tools: offered, stream: true };
    let [text, ended] = ["", false];
    for await (const { choices } of await chat.completions.create(request)) {
      text += choices[0].delta.tool_calls?.[0].function.arguments ?? "";
      ended ||= Boolean(choices[0].finish_reason);
    }
    if (insistOnEnd && !ended) throw new Error("the stream was cut");
    return (await parsePartialJson(text)).value;
  }
  return async () => {
    await book(client, await attempts(2, ask));
    const summary = [{ role: "user", content: "Say that it is booked." }];
    const { choices } = await chat.completions.create({ model, messages: summary });
    return choices[0].message.content;
  };
}

async function retrying(options) {
  const request = { model, max_tokens: 1024, messages };
  const api =
    CLIENT === "anthropic"
      ? (await anthropic(options)).messages
      : (await openai(options)).chat.completions;
  return async () => (await attempts(3, () => api.create(request))).id;
}

async function parallelReads(fetch) {
  const client = await tools({ oauth: true, fetch });
  return async () => {
    const reads = await Promise.allSettled([1, 2, 3].map(() => client.call("list_slots")));
    for (const { reason } of reads) if (reason) throw reason;
    return book(client);
  };
}

export default {
  async waitsForTheTool() {
    const client = await tools();
    return () => book(client);
  },
  async limitsTheToolsTime() {
    const client = await tools();
    return () => book(client, event, { timeout: patience });
  },

  async reconnects() {
    let client = await tools();
    return async () => {
      try {
        return await book(client);
      } catch {
        await client.close();
        return book((client = await tools()));
      }
    };
  },

  loopsWithoutLimit: () => toolLoop(() => false),
  loopsThreeTimes: () => toolLoop((steps) => steps >= 3),

  retriesOverTheSdk: () => retrying({}),
  retriesInOneLayer: () => retrying({ maxRetries: 0 }),

  async trustsTheStream() {
    const stream = await streams[CLIENT]();
    return async () => (await gather(stream())).text;
  },
  async checksTheStream() {
    const stream = await streams[CLIENT]();
    return () =>
      attempts(2, async () => {
        const { text, ended } = await gather(stream(AbortSignal.timeout(patience)));
        if (!ended) throw new Error("the stream has no end");
        return text;
      });
  },

  trustsTheArguments: () => streamedCall({ insistOnEnd: false }),
  checksTheArguments: () => streamedCall({ insistOnEnd: true }),

  refreshesForEachCall: () => parallelReads(),
  sharesOneRefresh() {
    const sent = new Map();
    return parallelReads(async (url, init) => {
      const token = init?.body?.get?.("refresh_token");
      if (!token) return fetch(url, init);
      if (!sent.has(token)) sent.set(token, fetch(url, init));
      return (await sent.get(token)).clone();
    });
  },
};
