// Real servers of gRPC, A2A and WebSocket, each of which sends one report in pieces.
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import { setTimeout as sleep } from "node:timers/promises";

import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import grpc from "@grpc/grpc-js";
import express from "express";
import { WebSocketServer } from "ws";

import { serve } from "./upstreams.js";

export const pieces = ["Three parcels left the depot. ", "Two have arrived. ", "One is in customs."];

const method = (name, responseStream) => ({
  path: `/depot.Reports/${name}`,
  responseStream,
  requestDeserialize: String,
  responseSerialize: Buffer.from,
});

/** Returns its HOST:PORT. */
export async function grpcServer(t) {
  const server = new grpc.Server();
  server.addService(
    { Watch: method("Watch", true), Missing: method("Missing", false) },
    {
      Watch(call) {
        for (const piece of pieces) call.write(piece);
        call.end();
      },
      Missing: (_, done) => done({ code: grpc.status.NOT_FOUND, details: "no such parcel" }),
    },
  );
  t.after(() => server.forceShutdown());
  const bind = promisify(server.bindAsync.bind(server));
  return `127.0.0.1:${await bind("127.0.0.1:0", grpc.ServerCredentials.createInsecure())}`;
}

/** Answers each message with the events of the Responses API, compressed if the client offers it. */
export async function socketServer(t) {
  const { server, url } = await serve(t, (_, response) => response.writeHead(426).end());
  const events = [
    { type: "response.created", response: { id: "resp_1", output: [] } },
    ...pieces.map((delta) => ({ type: "response.output_text.delta", output_index: 0, delta })),
    { type: "response.completed", response: { id: "resp_1", output: [] } },
  ];
  new WebSocketServer({ server, perMessageDeflate: { threshold: 0 } }).on("connection", (socket) =>
    socket.on("error", () => {}).on("message", () => events.forEach((x) => socket.send(JSON.stringify(x)))),
  );
  return url;
}

/** An Express application for the agent at `url()`, whose task ends in the state that `work` gives. */
export function remoteAgent(url, work = async () => "COMPLETED") {
  const card = () =>
    AgentCard.fromJSON({
      name: "depot",
      capabilities: { streaming: true },
      supportedInterfaces: [
        { url: `${url()}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
        { url: `${url()}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
      ],
    });
  async function execute({ taskId, contextId, userMessage }, bus) {
    const status = (state) => ({ state: `TASK_STATE_${state}` });
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: status("WORKING") })));
    const state = await work(userMessage);
    const artifactId = randomUUID();
    for (const [index, text] of pieces.entries()) {
      const update = { taskId, contextId, append: index > 0, artifact: { artifactId, parts: [{ text }] } };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(update)));
      await sleep(5);
    }
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: status(state) })));
    bus.finished();
  }
  const requestHandler = new DefaultRequestHandler(card(), new InMemoryTaskStore(), { execute });
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  return express()
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: async () => card() }))
    .use("/rpc", jsonRpcHandler(options))
    .use("/rest", restHandler(options));
}

export async function agentServer(t) {
  let url = "";
  ({ url } = await serve(t, remoteAgent(() => url)));
  return url;
}
