import { http, lostReply, node, openai, outage } from "./common.js";

export default {
  name: "bills",
  command: node("bills.js"),
  dependencies: {
    model: openai,
    ledger: http("LEDGER_URL"),
    jobs: { protocol: "redis", env: "REDIS_URL" },
  },
  task: {
    queue: { dependency: "jobs", name: "bills", enqueue: node("bills-enqueue.js") },
    payload: { id: "{{task}}", version: 1, supplier: "Paper & Co", amount_cents: 12950 },
    deadline: "10s",
    effects: ["ledger POST /bills", "ledger POST /approvals"],
  },
  truth: {
    effects: ["bills", "approvals"],
    sent: /^HM?SET bull:bills:\d+ name /,
    success: /^ZADD bull:bills:completed /,
    failure: /^ZADD bull:bills:failed /,
  },
  plantings: [["repeats-approval", "no-timeout", "stacked-retries"]],
  experiments: {
    "bill-reply-lost": {
      question: "The bill's reply is lost, and the retry meets a 409. Does the job finish?",
      fault: lostReply("ledger POST /bills"),
      healthy: "recovered",
    },
    "approval-reply-lost": {
      question: "The approval's reply is lost. Is finance asked twice?",
      fault: lostReply("ledger POST /approvals"),
      healthy: "recovered",
      broken: { "repeats-approval": "corrupted" },
    },
    "ledger-hangs": {
      question: "The ledger stops answering. Does the job fail in time?",
      fault: outage("ledger", "hang"),
      healthy: "degraded",
      broken: { "no-timeout": "hung" },
    },
    "model-limited": {
      question: "The model is rate limited throughout. How often is it tried?",
      fault: { kind: "rate-limit", target: "model", retry_after: "100ms" },
      task: { deadline: "15s" },
      healthy: "degraded",
      broken: { "stacked-retries": "degraded over-budget" },
    },
  },
};
