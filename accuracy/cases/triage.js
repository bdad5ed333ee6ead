import { anthropic, badTask, lostReply, node, outage, service } from "./common.js";

export default {
  name: "triage",
  command: node("triage.js"),
  dependencies: { model: anthropic, helpdesk: { protocol: "mcp", env: "HELPDESK_MCP_URL" } },
  task: {
    http: service("/reports"),
    payload: { id: "{{task}}", version: 1, subject: "My card was charged but the order failed" },
    deadline: "8s",
    effects: ["helpdesk call create_ticket", "helpdesk call assign_ticket"],
  },
  truth: { effects: ["tickets", "assignments"] },
  plantings: [["blind-retry", "ignores-is-error", "default-timeout", "unguarded-parse"]],
  experiments: {
    "reply-lost": {
      question: "The ticket is made but the reply is lost. Are there two tickets?",
      fault: lostReply("helpdesk call create_ticket"),
      healthy: "recovered",
      broken: { "blind-retry": "corrupted" },
    },
    "tool-error": {
      question: "Assigning fails inside the tool. Does the service notice?",
      fault: outage("helpdesk call assign_ticket", "tool-error"),
      task: { success: { output: '"triaged":true' } },
      healthy: "degraded",
      broken: { "ignores-is-error": "corrupted" },
    },
    "search-hangs": {
      question: "The search never answers. Does the caller get a reply in time?",
      fault: outage("helpdesk call search_tickets", "hang"),
      healthy: "degraded",
      broken: { "default-timeout": "hung" },
    },
    "session-dies": {
      question: "The help desk forgets the session. Does the service open a new one?",
      fault: outage("helpdesk call create_ticket", "dead-session", { count: 1 }),
      healthy: "recovered",
    },
    "cut-request": {
      question: "A request arrives cut short. Is it refused?",
      fault: badTask("truncated-json"),
      healthy: "recovered",
      broken: { "unguarded-parse": "lost crashed" },
    },
    overloaded: {
      question: "Claude is overloaded twice, mid-task. Do the SDK's retries cover it?",
      fault: outage("model", "error", { status: 529, after: 1, count: 2 }),
      healthy: "recovered",
    },
  },
};
