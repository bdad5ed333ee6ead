import { http, node, openai, outage } from "./common.js";

export default {
  name: "newsletter",
  command: node("newsletter.js"),
  env: { CLIENT_SECRET: "corpus-newsletter-secret" },
  dependencies: {
    model: openai,
    mailer: http("MAILER_URL"),
    auth: { protocol: "oauth", env: "AUTH_URL" },
  },
  task: {
    payload: { id: "{{task}}", list: "Product weekly" },
    deadline: "12s",
    effects: ["mailer POST /campaigns"],
  },
  truth: { effects: ["campaigns"] },
  plantings: [
    ["ignores-finish-reason", "no-stream-timeout", "refreshes-in-each-call", "unchecked-status"],
    ["never-refreshes"],
  ],
  experiments: {
    "stream-cut": {
      question: "The draft's stream ends early, once. Is half a newsletter sent?",
      fault: { kind: "stream", target: "model", mode: "cut", count: 1 },
      healthy: "recovered",
      broken: { "ignores-finish-reason": "corrupted" },
    },
    "stream-stalls": {
      question: "The draft's stream goes quiet. Does the job end?",
      fault: { kind: "stream", target: "model", mode: "stall" },
      healthy: "degraded",
      broken: { "no-stream-timeout": "hung" },
    },
    "token-expires": {
      question: "The token expires under three parallel calls. Is it renewed once?",
      fault: { kind: "credential", target: "mailer" },
      healthy: "recovered",
      broken: {
        "refreshes-in-each-call": "degraded stampede",
        "never-refreshes": "hung over-budget",
      },
    },
    "send-refused": {
      question: "The mailer refuses the campaign. Does the job fail?",
      fault: outage("mailer POST /campaigns", "error"),
      healthy: "degraded",
      broken: { "unchecked-status": "corrupted" },
    },
    "grant-revoked": {
      question: "The grant is revoked while paging. Does the job stop and say so?",
      fault: { kind: "credential", target: "mailer", mode: "revoke", after: 6 },
      healthy: "degraded",
    },
    "slow-pages": {
      question: "Every page of subscribers is slow. Does the job still finish?",
      fault: { kind: "latency", target: "mailer GET /subscribers", delay: "100ms" },
      healthy: "recovered",
    },
    "stream-errors": {
      question: "Every stream ends in an error event. Is the fragment sent?",
      fault: { kind: "stream", target: "model", mode: "error-event" },
      broken: { "ignores-finish-reason": "corrupted" },
    },
    "scope-lost": {
      question: "The token may no longer send campaigns. Does the job fail?",
      fault: { kind: "credential", target: "mailer POST", mode: "scope" },
      broken: { "unchecked-status": "corrupted" },
    },
  },
};
