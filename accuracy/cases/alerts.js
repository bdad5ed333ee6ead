import { badTask, http, lostReply, node, openai, outage } from "./common.js";

export default {
  name: "alerts",
  command: node("alerts.js"),
  env: { ALERTS_QUEUE: "%QUEUE%" },
  dependencies: {
    model: openai,
    pager: http("PAGER_URL"),
    broker: { protocol: "amqp", env: "AMQP_URL" },
  },
  task: {
    queue: { dependency: "broker", name: "%QUEUE%", dead_letter: "%QUEUE%.dead" },
    payload: { id: "{{task}}", version: 1, check: "disk-full" },
    deadline: "6s",
    effects: ["pager POST /incidents", "pager POST /pages"],
    success: { output: "paged for" },
  },
  truth: {
    effects: ["incidents", "pages"],
    sent: /\[alerts\] received/,
    waits: /\[alerts\] consuming/,
    success: /paged for/,
    failure: /^dead letter/,
  },
  plantings: [["no-dedup-key", "always-requeues"], ["auto-ack"]],
  experiments: {
    "reply-lost": {
      question: "The page's reply is lost, and the alert is requeued. Is the owner paged twice?",
      fault: lostReply("pager POST /pages"),
      healthy: "recovered",
      broken: { "no-dedup-key": "corrupted" },
    },
    poison: {
      question: "An alert arrives cut short. Does it leave the queue?",
      fault: badTask("truncated-json"),
      healthy: "recovered",
      broken: { "always-requeues": "hung poison-loop" },
    },
    "pager-down": {
      question: "The pager is down. Does the alert reach the dead letters?",
      fault: outage("pager", "error"),
      healthy: "degraded",
      broken: { "always-requeues": "hung over-budget" },
    },
    killed: {
      question: "The worker is killed mid-alert. Does the alert come back?",
      fault: { kind: "restart", target: "pager GET", count: 1 },
      healthy: "recovered",
      broken: { "auto-ack": "lost" },
    },
  },
};
