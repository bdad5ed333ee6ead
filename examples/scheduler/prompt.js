/**
 * @typedef {object} Task
 * @property {1} version
 * @property {string} id
 * @property {string} title
 * @property {number} minutes
 * @property {string[]} attendees
 */

/** @typedef {import("openai").OpenAI.ChatCompletionMessageParam} Message */

export const MODEL = process.env.MODEL_NAME ?? "gpt-4.1-mini";

// The model picks the time. The attendees come from the task, so it cannot invite a stranger.
/** @type {import("openai").OpenAI.ChatCompletionTool[]} */
export const tools = [
  {
    type: "function",
    function: {
      name: "find_slots",
      description: "Lists the next free start times for the meeting.",
      parameters: { type: "object", properties: {} },
    },
  },
  {
    type: "function",
    function: {
      name: "book_meeting",
      description: "Puts the meeting in the calendar and invites its attendees.",
      parameters: {
        type: "object",
        properties: { start: { type: "string", description: "A start time from find_slots." } },
        required: ["start"],
      },
    },
  },
];

/**
 * @param {Task} task
 * @returns {Message[]}
 */
export function prompt(task) {
  return [
    {
      role: "system",
      content: "Book the meeting in the earliest free slot, then say in one sentence what you did.",
    },
    { role: "user", content: JSON.stringify(task) },
  ];
}
