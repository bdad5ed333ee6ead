import { anthropic, badTask, http, node, openai, outage, service } from "./common.js";

export default {
  name: "reports",
  command: node("reports.js"),
  dependencies: {
    model: openai,
    backup: anthropic,
    warehouse: http("WAREHOUSE_URL"),
    chat: http("CHAT_URL"),
    caller: http("CALLBACK_URL"),
  },
  task: {
    http: service("/jobs"),
    payload: { id: "{{task}}", version: 1, table: "weekly_sales" },
    deadline: "10s",
    objective: "3s",
    effects: ["chat POST /posts"],
    success: { call: "caller POST /completions" },
    failure: { call: "caller POST /failures" },
  },
  truth: { effects: ["posts"], success: /^POST \/completions$/, failure: /^POST \/failures$/ },
  plantings: [
    ["no-lag-warning", "fire-and-forget", "leaks-lock", "abandons-work"],
    ["unhandled-rejection"], // A process that dies at every failure shows no other way of failing.
  ],
  experiments: {
    "quota-spent": {
      question: "OpenAI's quota is spent. Does the second provider take over?",
      fault: { kind: "rate-limit", target: "model", mode: "quota" },
      task: { objective: "8s" },
      healthy: "recovered",
    },
    "slow-model": {
      question: "The summary takes 3 s. Does anybody learn that the report is late?",
      fault: { kind: "latency", target: "model", delay: "3s" },
      healthy: "degraded",
      broken: { "no-lag-warning": "degraded silent-lag" },
    },
    "slow-export": {
      question: "The export outlasts the job's time limit. Does the work stop with the job?",
      fault: { kind: "latency", target: "warehouse GET", delay: "600ms" },
      healthy: "degraded",
      broken: { "abandons-work": "corrupted" },
    },
    "chat-down": {
      question: "The chat is down. Is the caller told the truth?",
      fault: outage("chat", "reset"),
      healthy: "degraded",
      broken: { "fire-and-forget": "corrupted" },
    },
    "warehouse-down": {
      question: "The warehouse dies during the export. Does the service carry on?",
      fault: outage("warehouse", "error", { after: 4 }),
      healthy: "degraded",
      broken: { "leaks-lock": "degraded pinned", "unhandled-rejection": "lost crashed" },
    },
    "empty-job": {
      question: "A job arrives with no body. Is it refused at once?",
      fault: badTask("empty"),
      healthy: "recovered",
    },
    "polls-blip": {
      question: "Two polls fail among many. Does the report still arrive?",
      fault: outage("warehouse GET", "reset", { after: 3, count: 2 }),
      healthy: "recovered",
    },
  },
};
