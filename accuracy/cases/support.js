import { http, lostReply, openai, outage, python, service } from "./common.js";

export default {
  name: "support",
  command: python("clients", "support.py"),
  dependencies: { model: openai, billing: http("BILLING_URL") },
  task: {
    http: service("/chat"),
    payload: { id: "{{task}}", message: "We were down for three hours. What about the SLA?" },
    deadline: "8s",
    effects: ["billing POST /credits", "billing POST /notes"],
    success: { output: "credited" },
  },
  truth: { effects: ["credits", "notes"], failure: /something went wrong on our side/ },
  plantings: [["no-idempotency-key", "assumes-success", "no-time-limit"]],
  experiments: {
    "reply-lost": {
      question: "The credit's reply is lost, and the model tries again. Is it credited twice?",
      fault: lostReply("billing POST /credits"),
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted" },
    },
    "billing-refuses": {
      question: "Billing refuses every write. Is the customer told the truth?",
      fault: outage("billing POST", "error"),
      healthy: "degraded",
      broken: { "assumes-success": "corrupted" },
    },
    "model-hangs": {
      question: "The model stops answering. Does the customer hear anything?",
      fault: outage("model", "hang", { after: 1 }),
      healthy: "degraded",
      broken: { "no-time-limit": "hung" },
    },
    "thin-pipe": {
      question: "The model's replies come a few bytes at a time. Does that matter?",
      fault: { kind: "network", target: "model", slice: 64 },
      healthy: "recovered",
    },
    "busy-and-lossy": {
      question: "Replies are lost while chats overlap. Is each customer credited once?",
      faults: [
        lostReply("billing POST /credits"),
        { kind: "latency", target: "billing GET", delay: "300ms" },
      ],
      load: { rate: "4/s", duration: "1s" },
      healthy: "recovered",
      broken: { "no-idempotency-key": "corrupted" },
    },
  },
};
