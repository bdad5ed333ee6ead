// Messages, with a signed thinking block before each tool call.
const failure = (status, type, message, { headers, details } = {}) => ({
  status,
  headers: { "request-id": "req_1", ...headers },
  body: { type: "error", error: { type, message, details }, request_id: "req_1" },
});
const invalid = (message) => failure(400, "invalid_request_error", message);

const errors = {
  server: failure(500, "api_error", "Internal server error"),
  overloaded: failure(529, "overloaded_error", "Overloaded", {
    headers: { "x-should-retry": "true" },
  }),
  rate: failure(429, "rate_limit_error", "This request would exceed your rate limit.", {
    headers: { "retry-after": "1" },
  }),
  quota: failure(429, "rate_limit_error", "You have reached your spend limit.", {
    details: { error_code: "enforced_spend_limit_reached" },
  }),
  key: failure(401, "authentication_error", "invalid x-api-key"),
  context: invalid("prompt is too long: 210000 tokens > 200000 maximum"),
};

const thought = { type: "thinking", thinking: "The calendar can do that.", signature: "c2lnbmVk" };
const named = (value) => `event: ${value.type}\ndata: ${JSON.stringify(value)}\n\n`;

function brokenRule(blocks) {
  const of = (wanted) => blocks.filter(({ type }) => type === wanted);
  const ids = of("tool_use").map(({ id }) => id);
  if (
    of("thinking").some((x) => x.signature !== thought.signature || x.thinking !== thought.thinking)
  )
    return "Invalid `signature` in `thinking` block";
  if (new Set(ids).size < ids.length) return "`tool_use` ids must be unique";
  if (of("tool_result").some(({ tool_use_id }) => !ids.includes(tool_use_id)))
    return "unexpected `tool_use_id` found in `tool_result` blocks";
}

function whole({ turn, call, words, usage }) {
  const input = call && JSON.parse(call.fragments.join(""));
  return {
    id: `msg_${turn}`,
    type: "message",
    role: "assistant",
    model: "scripted",
    content: call
      ? [thought, { type: "tool_use", id: `toolu_${turn}`, name: call.name, input }]
      : [{ type: "text", text: words.join("") }],
    stop_reason: call ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: {
      input_tokens: usage.input,
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 0,
      output_tokens: usage.output,
    },
  };
}

/** A block as it starts, then its deltas. */
function pieces(block, { call, words }) {
  if (block.type === "text")
    return [{ ...block, text: "" }, ...words.map((text) => ({ type: "text_delta", text }))];
  if (block.type === "tool_use")
    return [
      { ...block, input: {} },
      ...["", ...call.fragments].map((partial_json) => ({
        type: "input_json_delta",
        partial_json,
      })),
    ];
  return [
    { ...block, thinking: "", signature: "" },
    { type: "thinking_delta", thinking: block.thinking },
    { type: "signature_delta", signature: block.signature },
  ];
}

export const anthropic = {
  route: /^\/v1\/messages$|\/publishers\/anthropic\/models\/[^/]+:(raw|streamRaw)Predict$/,
  errors,
  invalid,
  streamErrors: { error: named(errors.overloaded.body) },

  read({ messages, tools, stream }) {
    const blocks = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    const results = blocks.filter(({ type }) => type === "tool_result");
    return {
      tools,
      stream,
      results: results.map(({ content }) => JSON.stringify(content)),
      invalid: brokenRule(blocks),
    };
  },

  whole,

  events(said) {
    const { content, stop_reason, usage, ...rest } = whole(said);
    const message = { ...rest, content: [], stop_reason: null };
    return [
      { type: "message_start", message: { ...message, usage: { ...usage, output_tokens: 1 } } },
      ...content.flatMap((block, index) => {
        const [content_block, ...deltas] = pieces(block, said);
        return [
          { type: "content_block_start", index, content_block },
          ...(index === 0 ? [{ type: "ping" }] : []),
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
      { type: "message_stop" },
    ].map(named);
  },
};
