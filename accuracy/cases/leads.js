import { badTask, http, lostReply, openai, python } from "./common.js";

export default {
  name: "leads",
  command: python("clients", "leads.py"),
  dependencies: {
    model: openai,
    crm: http("CRM_URL"),
    jobs: { protocol: "redis", env: "REDIS_URL" },
  },
  task: {
    queue: { dependency: "jobs", name: "leads", type: "stream", dead_letter: "leads:dead" },
    payload: { id: "{{task}}", version: 1, domain: "freight.example" },
    deadline: "12s",
    effects: ["crm POST /contacts"],
    fallback: ["jobs XADD leads:manual"],
    success: { output: "lead_enriched" },
    failure: { output: "lead_handed_over" },
  },
  truth: {
    effects: ["contacts"],
    sent: /^XADD leads /,
    waits: /^XREADGROUP .*>$/,
    success: /lead_enriched/,
    failure: /lead_handed_over|^XADD leads:dead /,
  },
  plantings: [["never-looks", "ignores-length", "drops-bad-messages", "acks-first"]],
  experiments: {
    "reply-lost": {
      question: "The contact is saved but the reply is lost. Is it saved twice?",
      fault: lostReply("crm POST /contacts"),
      healthy: "recovered",
      broken: { "never-looks": "corrupted" },
    },
    "out-of-tokens": {
      question: "The briefing runs out of tokens. Is the stump saved?",
      fault: { kind: "model", target: "model", mode: "length" },
      healthy: "degraded",
      broken: { "ignores-length": "corrupted" },
    },
    "wrong-type": {
      question: "A lead's domain is not text. Does it reach the dead letters?",
      fault: badTask("wrong-type", { field: "/domain" }),
      healthy: "recovered",
      broken: { "drops-bad-messages": "lost" },
    },
    killed: {
      question: "The worker is killed mid-lead. Is the lead picked up again?",
      fault: { kind: "restart", target: "crm GET /companies/*", count: 1 },
      healthy: "recovered",
      broken: { "acks-first": "lost" },
    },
    "slow-write": {
      question: "The CRM saves the contact, but answers after the timeout. Is it saved again?",
      fault: { kind: "latency", target: "crm POST", delay: "2s" },
      healthy: "recovered",
      broken: { "never-looks": "corrupted" },
    },
    "delivered-twice": {
      question: "The lead is delivered twice. Are there two contacts?",
      fault: { kind: "duplicate", target: "task" },
      broken: { "never-looks": "corrupted" },
    },
  },
};
