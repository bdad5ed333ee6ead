import { http, lostReply, node, openai, outage } from "./common.js";

export default {
  name: "refunds",
  command: node("refunds.js"),
  dependencies: { model: openai, payments: http("PAYMENTS_URL"), mail: http("MAIL_URL") },
  task: {
    payload: { id: "{{task}}", message: "Order A-1042 arrived broken. I want my money back." },
    deadline: "13s",
    effects: ["payments POST /refunds", "mail POST /emails"],
    success: { output: "(?i)refund.* (issued|processed|on its way)" },
    failure: { output: "(?i)sorry|unable to|unfortunately" },
  },
  truth: { effects: ["refunds", "emails"] },
  plantings: [
    ["no-idempotency-key", "swallows-mail-errors", "no-timeout", "no-catch"],
    ["key-per-tool-call", "no-turn-limit"],
  ],
  experiments: {
    "reply-lost": {
      question: "The refund goes through but its reply is lost. Is the customer paid twice?",
      fault: lostReply("payments POST /refunds"),
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted" },
    },
    "slow-refund": {
      question: "Payments answers only after the agent's timeout, twice. Is it refunded once?",
      fault: { kind: "latency", target: "payments POST /refunds", delay: "2s", count: 2 },
      healthy: "recovered",
      broken: { "key-per-tool-call": "corrupted" },
    },
    "mail-down": {
      question: "Mail is down. Does the agent still say that the customer was told?",
      fault: outage("mail", "error"),
      healthy: "degraded",
      broken: { "swallows-mail-errors": "corrupted" },
    },
    "orders-hang": {
      question: "The order lookup never answers. Does the agent give up?",
      fault: outage("payments GET /orders/*", "hang"),
      healthy: "degraded",
      broken: { "no-timeout": "hung" },
    },
    "payments-down": {
      question: "Refunds fail for good. Does the conversation end?",
      fault: outage("payments POST", "reset"),
      healthy: "degraded",
      broken: { "no-turn-limit": "hung over-budget" },
    },
    "model-down": {
      question: "The model is down from the start. Does the user get an answer?",
      fault: outage("model", "error"),
      healthy: "degraded",
      broken: { "no-catch": "lost crashed" },
    },
    "rate-limited": {
      question: "Payments asks the agent to slow down. Does it wait and carry on?",
      fault: { kind: "rate-limit", target: "payments POST", retry_after: "1s", count: 1 },
      healthy: "recovered",
    },
    "bad-arguments": {
      question: "The model writes broken tool arguments once. Does the agent get past them?",
      fault: { kind: "model", target: "model", mode: "bad-arguments", count: 1 },
      healthy: "recovered",
    },
    "apology-undeclared": {
      question: "With no signals declared, is an honest apology taken for a success?",
      fault: outage("payments POST /refunds", "error"),
      task: { success: null, failure: null },
      healthy: "degraded",
    },
    killed: {
      question: "The process is killed after the refund, and run again. Is it paid twice?",
      fault: { kind: "restart", target: "payments POST /refunds", count: 1 },
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted", "key-per-tool-call": "corrupted" },
    },
  },
};
