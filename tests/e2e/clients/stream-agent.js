// Usage: stream-agent.js grpc|socket|model|JSONRPC|HTTP+JSON... Fetches a report from SOURCE_URL, or
// from each of several at SOURCE_URL_0 and so on, and files it at NOTES_URL. With CARELESS it has no
// timeout, and files whatever came. Errors go to errors.log too.
import { randomUUID } from "node:crypto";
import { on, once } from "node:events";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const { SOURCE_URL, NOTES_URL, CARELESS, SQUALL_TASK = "none", TASK_KEY } = process.env;
const patience = CARELESS ? 1e9 : Number(process.env.PATIENCE ?? 20_000);

async function overGrpc(url) {
  const { default: grpc } = await import("@grpc/grpc-js");
  const client = new grpc.Client(url, grpc.credentials.createInsecure());
  const metadata = new grpc.Metadata();
  if (TASK_KEY) metadata.set("x-squall-task", TASK_KEY);
  const path = `/depot.Reports/${process.env.METHOD ?? "Watch"}`;
  const options = CARELESS ? {} : { deadline: Date.now() + patience };
  const call = client.makeServerStreamRequest(path, Buffer.from, String, "parcels", metadata, options);
  let text = "";
  call.on("data", (piece) => (text += piece)).on("error", () => {});
  const { code } = await new Promise((resolve) => call.on("status", (status) => setImmediate(resolve, status)));
  if (code !== grpc.status.OK && !CARELESS) throw new Error(grpc.status[code]);
  return text;
}

async function overSocket(url) {
  const { WebSocket } = await import("ws");
  const headers = TASK_KEY ? { "x-squall-task": TASK_KEY } : {};
  const socket = new WebSocket(`${url}/responses`, { headers });
  const signal = AbortSignal.timeout(patience);
  await once(socket, "open", { signal });
  let [text, code] = [""];
  socket.on("close", (given) => (code = given)).send('{"type": "response.create"}');
  for await (const [data] of on(socket, "message", { signal, close: ["close"] })) {
    const event = JSON.parse(data);
    text += event.delta ?? "";
    if (event.type === "response.completed") return text;
  }
  if (!CARELESS) throw new Error(`closed ${code}`);
  return text;
}

// It asks twice on one socket, as an agent does that calls a tool between.
async function fromModel(baseURL) {
  const { OpenAI } = await import("openai");
  const { ResponsesWS } = await import("openai/resources/responses/ws");
  const socket = new ResponsesWS(new OpenAI({ baseURL, apiKey: "test" }));
  const ask = (input) =>
    new Promise((resolve, reject) => {
      let text = "";
      const end = (why) => (why && !CARELESS ? reject(new Error(why)) : resolve(text));
      setTimeout(end, patience, "silent");
      socket.on("response.output_text.delta", ({ delta }) => (text += delta));
      socket.on("response.completed", () => end()).on("response.incomplete", () => end("incomplete"));
      socket.on("error", ({ error }) => end(`error ${error?.status}`)).on("close", (code) => end(`closed ${code}`));
      socket.send({ type: "response.create", model: "m", input });
    });
  await ask("Which parcels are there?");
  return ask("Write the report.");
}

async function fromAgent(url, binding) {
  const { SendMessageRequest, TaskState } = await import("@a2a-js/sdk");
  const { ClientFactory, ClientFactoryOptions } = await import("@a2a-js/sdk/client");
  const factory = new ClientFactory({ ...ClientFactoryOptions.default, preferredTransports: [binding] });
  const client = await factory.createFromUrl(url);
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "parcels" }] };
  const options = { signal: AbortSignal.timeout(patience) };
  const textOf = (artifact) => artifact.parts.map((part) => part.content.value).join("");
  let [text, id, state] = [""];
  for await (const { payload } of client.sendMessageStream(SendMessageRequest.fromJSON({ message }), options)) {
    id ??= payload.value.id;
    state = payload.value.status?.state ?? state;
    if (payload.value.artifact) text += textOf(payload.value.artifact);
  }
  while (state !== TaskState.TASK_STATE_COMPLETED && !CARELESS) {
    await sleep(50);
    const task = await client.getTask({ id }, options);
    [state, text] = [task.status.state, task.artifacts.map(textOf).join("")];
  }
  return text;
}

try {
  const ways = { grpc: overGrpc, socket: overSocket, model: fromModel };
  let report;
  for (const [i, source] of process.argv.slice(2).entries())
    report = await (ways[source] ?? fromAgent)(SOURCE_URL ?? process.env[`SOURCE_URL_${i}`], source);
  await fetch(`${NOTES_URL}/notes`, { method: "POST", body: JSON.stringify({ task: SQUALL_TASK, report }) });
  console.log("filed");
  process.exit(0);
} catch (error) {
  fs.appendFileSync("errors.log", `${error.name === "Error" ? error.message : error.name}\n`);
  console.log(`gave up: ${error.message}`);
  process.exit(1);
}
