// The scripted model's Responses and Gemini replies as streams, which the coding agents ask for.
import { answerAsModel } from "../world/dialects.js";

const pieces = (text) => text.match(/.{1,24}/gsu);

async function wholeReply(model, path, request) {
  let reply;
  const response = { writeHead() {}, end: (text) => (reply = JSON.parse(text)) };
  const body = JSON.stringify({ ...request, stream: false });
  await answerAsModel(model, { url: { pathname: path }, body }, response);
  return reply;
}

/** The script names a tool of a namespace NAMESPACE.TOOL. */
function withNamespace(item) {
  const [namespace, name] = item.name?.split(".") ?? [];
  return name ? { ...item, namespace, name } : item;
}

function* itemEvents(item, output_index) {
  const place = { item_id: item.id, output_index };
  const empty = item.type === "message" ? { content: [] } : { arguments: "" };
  const begun = { ...item, ...empty, status: "in_progress" };
  yield ["output_item.added", { output_index, item: begun }];
  if (item.type === "message") {
    const [part] = item.content;
    const within = { ...place, content_index: 0 };
    yield ["content_part.added", { ...within, part: { ...part, text: "" } }];
    for (const delta of pieces(part.text)) yield ["output_text.delta", { ...within, delta }];
    yield ["output_text.done", { ...within, text: part.text }];
    yield ["content_part.done", { ...within, part }];
  } else {
    for (const delta of pieces(item.arguments))
      yield ["function_call_arguments.delta", { ...place, delta }];
    yield ["function_call_arguments.done", { ...place, arguments: item.arguments }];
  }
  yield ["output_item.done", { output_index, item }];
}

function responsesEvents(whole) {
  const output = whole.output.map(withNamespace);
  const events = [
    ["created", { response: { ...whole, status: "in_progress", output: [], usage: null } }],
    ...output.flatMap((item, index) => [...itemEvents(item, index)]),
    ["completed", { response: { ...whole, output } }],
  ];
  return events.map(([name, rest], sequence_number) => {
    const type = `response.${name}`;
    return `event: ${type}\ndata: ${JSON.stringify({ type, sequence_number, ...rest })}`;
  });
}

function geminiEvents(whole) {
  const [{ content, finishReason }] = whole.candidates;
  const split = (part) => (part.text ? pieces(part.text).map((text) => ({ text })) : part);
  const parts = content.parts.flatMap(split);
  return parts.map((part, index) => {
    const ending = index === parts.length - 1 && { finishReason };
    const candidates = [{ content: { ...content, parts: [part] }, index: 0, ...ending }];
    return `data: ${JSON.stringify({ ...whole, candidates })}`;
  });
}

const streams = {
  responses: ["responses", responsesEvents],
  streamGenerateContent: ["generateContent", geminiEvents],
};

export async function answerOrStream(model, call, response) {
  const [path, eventsOf] = streams[/\w*$/.exec(call.url.pathname)[0]] ?? [];
  if (!path) return answerAsModel(model, call, response);
  const events = eventsOf(await wholeReply(model, path, JSON.parse(call.body)));
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) response.write(`${event}\n\n`);
  response.end();
}
