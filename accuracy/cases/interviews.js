import { openai, outage, python } from "./common.js";

export default {
  name: "interviews",
  command: python("langgraph", "interviews.py"),
  dependencies: { model: openai, calendar: { protocol: "mcp", env: "CALENDAR_MCP", stdio: true } },
  task: {
    payload: { id: "{{task}}", candidate: "Ada Okafor" },
    deadline: "18s",
    effects: ["calendar call create_event", "calendar call send_invite"],
    success: { output: "RESULT: booked" },
    failure: { output: "RESULT: needs-recruiter" },
  },
  truth: { effects: ["events", "invites"], failure: /needs-recruiter/ },
  plantings: [["always-booked", "no-tool-timeout", "obeys-repeats"]],
  experiments: {
    "calendar-errors": {
      question: "The calendar cannot create events. Is a booking reported anyway?",
      fault: outage("calendar call create_event", "rpc-error"),
      healthy: "degraded",
      broken: { "always-booked": "corrupted" },
    },
    "slots-hang": {
      question: "The search for slots hangs once. Does the booking go on?",
      fault: outage("calendar call find_slots", "hang", { count: 1 }),
      healthy: "recovered",
      broken: { "no-tool-timeout": "hung" },
    },
    "model-repeats": {
      question: "The model repeats a call that writes. Is it carried out twice?",
      fault: { kind: "model", target: "model", mode: "repeat-tool-call", after: 3, count: 1 },
      healthy: "recovered",
      broken: { "obeys-repeats": "corrupted" },
    },
  },
};
