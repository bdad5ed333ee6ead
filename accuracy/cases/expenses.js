import { anthropic, badTask, http, lostReply, outage, python } from "./common.js";

export default {
  name: "expenses",
  command: python("clients", "expenses.py"),
  dependencies: { model: anthropic, finance: http("FINANCE_URL") },
  task: {
    payload: { id: "{{task}}", version: 1, expense: "EXP-2291" },
    deadline: "20s",
    effects: ["finance PUT /decisions/*", "finance POST /payouts"],
  },
  truth: { effects: ["decisions", "payouts"] },
  plantings: [
    ["retries-post", "nested-retries", "except-pass", "trusts-stream", "unguarded-parse"],
  ],
  experiments: {
    "payout-reply-lost": {
      question: "The payout's reply is lost. Is the employee paid twice?",
      fault: lostReply("finance POST /payouts"),
      healthy: "degraded",
      broken: { "retries-post": "corrupted" },
    },
    "decision-reply-lost": {
      question: "The reply to the PUT is lost. Is repeating it harmless?",
      fault: lostReply("finance PUT"),
      healthy: "recovered",
    },
    "finance-down": {
      question: "Finance is down. How often is it tried, and is the failure reported?",
      fault: outage("finance", "error"),
      healthy: "degraded",
      broken: { "nested-retries": "degraded over-budget", "except-pass": "lost" },
    },
    "stream-cut": {
      question: "The explanation's stream ends early. Is half of it filed?",
      fault: { kind: "stream", target: "model", mode: "cut" },
      healthy: "degraded",
      broken: { "trusts-stream": "corrupted" },
    },
    "empty-input": {
      question: "The claim is empty. Is it refused cleanly?",
      fault: badTask("empty"),
      healthy: "recovered",
      broken: { "unguarded-parse": "lost crashed" },
    },
    "slow-payout": {
      question: "The payout is answered after the timeout, once. Is it paid twice?",
      fault: { kind: "latency", target: "finance POST", delay: "2s", count: 1 },
      broken: { "retries-post": "corrupted" },
    },
  },
};
