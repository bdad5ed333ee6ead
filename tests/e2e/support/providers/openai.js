// Chat Completions and Responses.
const failure = (status, type, code, message, { param = null, headers } = {}) => ({
  status,
  headers: { "x-request-id": "req_1", ...headers },
  body: { error: { message, type, param, code } },
});

const errors = {
  server: failure(500, "server_error", null, "The server had an error."),
  overloaded: failure(503, "service_unavailable_error", "server_is_overloaded", "Overloaded."),
  rate: failure(429, "requests", "rate_limit_exceeded", "Rate limit reached. Try again in 1s.", {
    headers: { "retry-after": "1" },
  }),
  quota: failure(429, "insufficient_quota", "credit_balance_exhausted", "You exceeded your quota."),
  key: failure(401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
  context: failure(
    400,
    "invalid_request_error",
    "context_length_exceeded",
    "This model's maximum context length is 128000 tokens.",
    { param: "messages" },
  ),
};
const invalid = (message) => failure(400, "invalid_request_error", null, message);
const unanswered = (called, answered) =>
  answered.some((id) => !called.includes(id)) && "A tool's output answers no tool call.";

const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const named = (value) => `event: ${value.type}\n${data(value)}`;

const chatHead = ({ turn }, object) => ({
  id: `chatcmpl-${turn}`,
  object,
  created: 1767225600,
  model: "scripted",
  system_fingerprint: "fp_1",
});
const chatUsage = ({ usage: { input, output } }) => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
});
const chatCall = ({ turn, call }, text) => ({
  id: `call_${turn}`,
  type: "function",
  function: { name: call.name, arguments: text },
});
const finish = ({ call }) => (call ? "tool_calls" : "stop");

export const chat = {
  route: /^\/(v1|openai\/deployments\/[^/]+)\/chat\/completions$/,
  errors,
  invalid,
  streamErrors: { error: data(errors.server.body) },

  read({ messages, tools, stream, stream_options }) {
    const results = messages.filter(({ role }) => role === "tool");
    return {
      tools,
      stream,
      usage: stream_options?.include_usage,
      results: results.map(({ content }) => JSON.stringify(content)),
      invalid: unanswered(
        messages.flatMap(({ tool_calls }) => tool_calls ?? []).map(({ id }) => id),
        results.map(({ tool_call_id }) => tool_call_id),
      ),
    };
  },

  whole(said) {
    const message = { role: "assistant", content: said.words?.join("") ?? null, refusal: null };
    if (said.call) message.tool_calls = [chatCall(said, said.call.fragments.join(""))];
    const choices = [{ index: 0, message, logprobs: null, finish_reason: finish(said) }];
    return { ...chatHead(said, "chat.completion"), choices, usage: chatUsage(said) };
  },

  events(said, asked) {
    const head = chatHead(said, "chat.completion.chunk");
    if (asked.usage) head.usage = null;
    const chunk = (delta, finish_reason = null) =>
      data({ ...head, choices: [{ index: 0, delta, logprobs: null, finish_reason }] });
    const calling = (call) => ({ tool_calls: [{ index: 0, ...call }] });
    const deltas = said.call
      ? [
          { role: "assistant", content: null, ...calling(chatCall(said, "")), refusal: null },
          ...said.call.fragments.map((text) => calling({ function: { arguments: text } })),
        ]
      : [
          { role: "assistant", content: "", refusal: null },
          ...said.words.map((content) => ({ content })),
        ];
    return [
      ...deltas.map((delta) => chunk(delta)),
      chunk({}, finish(said)),
      ...(asked.usage ? [data({ ...head, choices: [], usage: chatUsage(said) })] : []),
      "data: [DONE]\n\n",
    ];
  },
};

const textPart = (text) => ({ type: "output_text", text, annotations: [], logprobs: [] });
const reasoning = ({ turn }) => ({
  id: `rs_${turn}`,
  type: "reasoning",
  summary: [],
  encrypted_content: "c2VhbGVk",
});
const outputItem = ({ turn, call, words }) => ({
  status: "completed",
  ...(call
    ? {
        id: `fc_${turn}`,
        type: "function_call",
        call_id: `call_${turn}`,
        name: call.name,
        arguments: call.fragments.join(""),
      }
    : {
        id: `msg_${turn}`,
        type: "message",
        role: "assistant",
        content: [textPart(words.join(""))],
      }),
});

function responseOf(said) {
  const { input, output } = said.usage;
  return {
    id: `resp_${said.turn}`,
    object: "response",
    created_at: 1767225600,
    status: "completed",
    error: null,
    incomplete_details: null,
    model: "scripted",
    output: [...(said.call ? [reasoning(said)] : []), outputItem(said)],
    parallel_tool_calls: true,
    tool_choice: "auto",
    tools: [],
    usage: {
      input_tokens: input,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input + output,
    },
  };
}

/** The events of one output item, less their `response.` and their place in the stream. */
function itemEvents(item, said) {
  const item_id = item.id;
  const begun = { ...item, status: "in_progress" };
  const around = (added, ...inner) => [
    { type: "output_item.added", item: added },
    ...inner,
    { type: "output_item.done", item },
  ];
  if (item.type === "reasoning") return around(item);
  if (item.type === "function_call")
    return around(
      { ...begun, arguments: "" },
      ...said.call.fragments.map((delta) => ({
        type: "function_call_arguments.delta",
        item_id,
        delta,
      })),
      { type: "function_call_arguments.done", item_id, name: item.name, arguments: item.arguments },
    );
  const at = { item_id, content_index: 0 };
  const [part] = item.content;
  return around(
    { ...begun, content: [] },
    { type: "content_part.added", ...at, part: textPart("") },
    ...said.words.map((delta) => ({ type: "output_text.delta", ...at, delta, logprobs: [] })),
    { type: "output_text.done", ...at, text: part.text, logprobs: [] },
    { type: "content_part.done", ...at, part },
  );
}

const midStream = { code: "server_error", message: "The server had an error." };

export const responses = {
  route: /^\/v1\/responses$/,
  errors,
  invalid,
  // The API fails a stream in three ways, which the SDKs treat differently.
  streamErrors: {
    error: named({
      type: "error",
      sequence_number: 5,
      error: { type: "server_error", ...midStream, param: null },
    }),
    "flat-error": named({ type: "error", sequence_number: 5, ...midStream, param: null }),
    failed: named({
      type: "response.failed",
      sequence_number: 5,
      response: {
        ...responseOf({ turn: 1, words: [], usage: {} }),
        ...{ status: "failed", error: midStream, output: [], usage: null },
      },
    }),
  },

  read({ input, tools, stream }) {
    const items = Array.isArray(input) ? input : [];
    const results = items.filter(({ type }) => type === "function_call_output");
    const ids = (list) => list.map(({ call_id }) => call_id);
    const calls = items.filter(({ type }) => type === "function_call");
    const stored = items.some(({ type }) => type === "item_reference");
    return {
      tools: tools?.length > 0,
      stream,
      results: results.map(({ output }) => JSON.stringify(output)),
      invalid: !stored && unanswered(ids(calls), ids(results)),
    };
  },

  whole: responseOf,

  events(said) {
    const response = responseOf(said);
    const begun = { ...response, status: "in_progress", output: [], usage: null };
    return [
      { type: "created", response: begun },
      { type: "in_progress", response: begun },
      ...response.output.flatMap((item, output_index) =>
        itemEvents(item, said).map((event) => ({ ...event, output_index })),
      ),
      { type: "completed", response },
    ].map((event, i) => named({ ...event, type: `response.${event.type}`, sequence_number: i }));
  },
};
