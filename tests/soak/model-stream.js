/** The events in which the soak's model says `words`. */
export function eventsOf(words) {
  const chunks = [...words, undefined].map((content) => ({
    id: "chatcmpl-1",
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta: { content }, finish_reason: content ? null : "stop" }],
  }));
  return [...chunks.map((chunk) => JSON.stringify(chunk)), "[DONE]"].map((x) => `data: ${x}\n\n`);
}
