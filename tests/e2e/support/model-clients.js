// The real model clients, by the process that can run them.
const client = (title, name, protocol, ...hows) => ({ title, client: name, protocol, hows });

export const modelRuntimes = {
  Node: {
    module: "models",
    clients: [
      client("Node `openai`, Chat", "chat", "openai", "events", "helper"),
      client("Node `openai`, Responses", "responses", "openai", "events", "helper"),
      client("Node `@anthropic-ai/sdk`", "anthropic", "anthropic", "events", "helper"),
      client("Node `@google/genai`", "gemini", "gemini", "events"),
      client("Node `ai`", "ai", "openai", "events"),
    ],
  },
  Python: {
    module: "sdk_models",
    environment: "clients",
    clients: [
      client("Python `openai`, Chat", "chat", "openai", "events"),
      client("Python `openai`, Responses", "responses", "openai", "helper"),
      client("Python `anthropic`", "anthropic", "anthropic", "helper"),
      client("Python `openai-agents`", "agents", "openai", "events"),
    ],
  },
  LangGraph: {
    module: "langgraph_models",
    environment: "langgraph",
    clients: [client("Python `langgraph`", "langgraph", "openai", "helper")],
  },
};

/** The fault that stands for each entry of a provider's `errors`. */
export const errorFaults = (protocol) => ({
  server: { kind: "outage", mode: "error", status: 500 },
  overloaded: { kind: "outage", mode: "error", status: protocol === "anthropic" ? 529 : 503 },
  rate: { kind: "rate-limit" },
  quota: { kind: "rate-limit", mode: "quota" },
  key: { kind: "credential" },
  context: { kind: "model", mode: "context-overflow" },
});

/** The second reply is the text. */
export const streamFaults = Object.fromEntries(
  ["cut", "reset", "stall", "pings-only", "error-event", "garbage"].map((mode) => [
    mode,
    { kind: "stream", mode, after: 1 },
  ]),
);

/** Anthropic's thinking comes before its tool call, so the default place may be too early. */
export const cutArguments = (protocol) => ({
  kind: "stream",
  count: 1,
  ...(protocol === "anthropic" && { after_events: 9 }),
});

export const modelFaults = {
  empty: { kind: "model", mode: "empty", after: 1 },
  length: { kind: "model", mode: "length", after: 1 },
  refusal: { kind: "model", mode: "refusal", after: 1 },
  "bad-arguments": { kind: "model", mode: "bad-arguments", count: 1 },
  "unknown-tool": { kind: "model", mode: "unknown-tool", count: 1 },
  "repeat-tool-call": { kind: "model", mode: "repeat-tool-call" },
};
