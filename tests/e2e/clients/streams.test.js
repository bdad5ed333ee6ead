// gRPC, A2A and WebSocket, with their real clients and servers.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { describe, it } from "node:test";

import { clientFile, python } from "../support/cells.js";
import { experiment, gateway, trial } from "../support/gateway.js";
import { freePort } from "../support/ports.js";
import { together } from "../support/scenario.js";
import { parseOutput } from "../support/schemas.js";
import { project } from "../support/squall.js";
import { agentServer, grpcServer, pieces, socketServer } from "../support/stream-servers.js";
import { reply, serve } from "../support/upstreams.js";

const whole = pieces.join("");
const inNode = (source) => [process.execPath, clientFile("stream-agent.js"), source];
const inPython = (source) => [python("services"), clientFile("stream_agent.py"), source];
const asSocket = (url) => url.replace("http", "ws");
const stream = (mode) => ({ kind: "stream", mode, count: 1 });
const error = (status) => ({ kind: "outage", mode: "error", status });

/** It keeps the reports, and a GET says whether the last one is whole. */
async function notesServer(t) {
  const reports = [];
  const { url } = await serve(t, async (request, response) => {
    if (request.method === "GET") return reply(response, reports.at(-1) === whole ? 200 : 409, {});
    reply(response, 201, { id: `note-${reports.push((await json(request)).report)}` });
  });
  return { url, reports };
}

const errorsIn = (folder) => (folder.has("errors.log") ? folder.read("errors.log").trim().split("\n") : []);
const experimentsOf = (faults) =>
  faults.map((fault, i) => ({ name: `e${i}`, question: "Does it hold?", fault: { target: "source", ...fault } }));
const outcomesOf = (run) =>
  run.json.experiments.map(({ verdict, findings }) =>
    [verdict, ...findings.filter((x) => x.severity === "error").map((x) => x.id)].join(" "),
  );

/** Runs one experiment for each fault. `errors` are those that the agent met, in order. */
async function run(t, { protocol, upstream, command, env, task, verify }, ...faults) {
  const notes = await notesServer(t);
  const folder = project(t, {
    dependencies: {
      source: { protocol, upstream, env: "SOURCE_URL" },
      notes: { protocol: "http", upstream: notes.url, env: "NOTES_URL" },
    },
    agent: { command, env },
    task: {
      ...{ deadline: "60s", settle: "20ms", effects: ["notes POST /notes"] },
      ...{ success: { output: "^filed" }, failure: { output: "^gave up" } },
      ...(verify && { verify: ["curl", "-fs", notes.url] }),
      ...task,
    },
    experiments: experimentsOf(faults),
  });
  const ended = await folder.run();
  t.diagnostic(ended.json.experiments.map((x) => x.reason).join("; "));
  return { ...ended, outcomes: outcomesOf(ended), errors: errorsIn(folder), reports: notes.reports };
}

const careless = { CARELESS: "1" };

describe("gRPC", together, () => {
  const row = async (t, command) => ({ protocol: "grpc", upstream: await grpcServer(t), command });

  for (const [client, command, cut] of [
    ["grpc-js", inNode("grpc"), "INTERNAL"],
    ["grpcio", inPython("grpc"), "UNKNOWN"],
  ])
    it(`makes ${client} raise the real codes, and maps its deadline`, async (t) => {
      const faults = [error(404), stream("error-event"), stream("cut"), stream("stall")];
      const { errors, outcomes, reports, json } = await run(t, await row(t, command), ...faults);
      assert.deepEqual(errors, ["NOT_FOUND", "UNAVAILABLE", cut, "DEADLINE_EXCEEDED"]);
      assert.deepEqual(new Set(outcomes), new Set(["degraded"]));
      assert.deepEqual(new Set(reports), new Set([whole]));
      const [wait] = json.timeout_map.dependencies;
      assert.ok(wait.timeout_ms > 10_000 && wait.timeout_ms < 30_000, `${wait.timeout_ms} ms`);
    });

  it("catches an agent that ignores the status and has no deadline", async (t) => {
    const broken = { ...(await row(t, inNode("grpc"))), env: careless, verify: true };
    const { outcomes } = await run(t, broken, stream("cut"), stream("stall"));
    assert.deepEqual(outcomes, ["corrupted false-success", "hung timeout-missing"]);
  });
});

describe("A2A", together, () => {
  const row = async (t, binding) => ({ protocol: "a2a", upstream: await agentServer(t), command: inNode(binding) });

  for (const [binding, call, mode] of [
    ["JSONRPC", "source POST /rpc SendStreamingMessage", "error-event"],
    ["HTTP+JSON", "source POST", "stall"],
  ])
    it(`passes an agent that asks how its task stands, over ${binding}`, async (t) => {
      const careful = { ...(await row(t, binding)), task: { effects: ["notes POST /notes", call] } };
      const { outcomes, errors, reports } = await run(t, careful, stream("cut"), stream(mode));
      assert.deepEqual(outcomes, ["recovered", "degraded"]);
      assert.equal(errors.length, 1);
      assert.deepEqual(new Set(reports), new Set([whole]));
    });

  it("catches an agent that files half a report, or waits for ever", async (t) => {
    const broken = { ...(await row(t, "JSONRPC")), env: careless };
    const { outcomes, output } = await run(t, broken, stream("cut"), stream("pings-only"));
    assert.deepEqual(outcomes, ["corrupted cut-stream-accepted", "hung timeout-missing"]);
    assert.match(output, /remote agent never finished/);
  });

  for (const [method, env, outcome] of [
    ["SendMessage", {}, "degraded"],
    ["SendStreamingMessage", careless, "corrupted false-success"],
  ])
    it(`takes the final state after ${method} for a service's claim: ${outcome}`, async (t) => {
      const [port, notes] = [await freePort(), await notesServer(t)];
      const message = { messageId: "{{task}}", role: "ROLE_USER", parts: [{ text: "parcels" }] };
      const params = { message, configuration: { returnImmediately: true } };
      const ended = await project(t, {
        dependencies: { source: { protocol: "http", upstream: notes.url, env: "NOTES_URL" } },
        agent: { command: [process.execPath, clientFile("stream-service.js")], env: { PORT: `${port}`, ...env } },
        task: {
          http: { url: `http://127.0.0.1:${port}/rpc`, headers: { "A2A-Version": "1.0" } },
          payload: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
          ...{ deadline: "60s", settle: "20ms", effects: ["source POST /notes"] },
        },
        experiments: experimentsOf([error(503)]),
      }).run();
      assert.deepEqual(outcomesOf(ended), [outcome], ended.output);
    });
});

describe("WebSocket", together, () => {
  const atModel = async (t, command) => ({ protocol: "openai", upstream: await socketServer(t), command });
  const atTool = async (t, command) => ({ protocol: "websocket", upstream: asSocket(await socketServer(t)), command });

  it("breaks a socket of ws in each way", async (t) => {
    const faults = ["cut", "reset", "garbage", "error-event"].map(stream);
    const { errors, outcomes, reports } = await run(t, await atTool(t, inNode("socket")), ...faults);
    assert.deepEqual(errors, ["closed 1001", "closed 1006", "SyntaxError", "closed 1011"]);
    assert.deepEqual(new Set(outcomes), new Set(["degraded"]));
    assert.deepEqual(new Set(reports), new Set([whole]));
  });

  it("answers the pings of websockets only if it should, and always its close", async (t) => {
    const row = { ...(await atTool(t, inPython("socket"))), env: { PATIENCE: "5000" } };
    const { errors, outcomes } = await run(t, row, ...["pings-only", "stall"].map(stream));
    assert.deepEqual(errors, ["silent", "dead"]);
    assert.deepEqual(new Set(outcomes), new Set(["degraded"]));
  });

  it("catches an agent that files half of the messages, or waits for ever", async (t) => {
    const broken = { ...(await atTool(t, inNode("socket"))), env: careless, verify: true };
    const { outcomes } = await run(t, broken, stream("cut"), stream("stall"));
    assert.deepEqual(outcomes, ["corrupted false-success", "hung timeout-missing"]);
  });

  const length = { kind: "model", mode: "length", after: 1 };

  it("gives OpenAI's SDK a fault at the second request on its socket", async (t) => {
    const faults = [length, { ...error(503), after: 1 }, { ...stream("cut"), after: 1 }, { ...stream("stall"), after: 1 }];
    const { errors, outcomes, reports } = await run(t, await atModel(t, inNode("model")), ...faults);
    assert.deepEqual(errors, ["incomplete", "error 503", "closed 1001", "silent"]);
    assert.deepEqual(new Set(outcomes), new Set(["degraded"]));
    assert.deepEqual(new Set(reports), new Set([whole]));
  });

  it("catches an agent that files half of a model's answer", async (t) => {
    const broken = { ...(await atModel(t, inNode("model"))), env: careless };
    assert.deepEqual((await run(t, broken, length)).outcomes, ["corrupted cut-stream-accepted"]);
  });

  it("delays each message, and passes an agent only if its own messages cannot have been writes", async (t) => {
    const slow = { kind: "latency", at: "each-event", delay: "100ms" };
    const row = await atTool(t, inNode("socket"));
    assert.deepEqual((await run(t, row, slow)).outcomes, ["inconclusive"]);
    const { outcomes, json } = await run(t, { ...row, task: { reads: ["source"] } }, slow);
    assert.deepEqual(outcomes, ["recovered"]);
    assert.ok(json.experiments[0].tasks.find((x) => x.group === "treatment").duration_ms >= 500);
  });
});

const sources = [
  ["grpc", grpcServer, "grpc"],
  ["a2a", agentServer, "JSONRPC"],
  ["websocket", async (t) => asSocket(await socketServer(t)), "socket"],
  ["openai", socketServer, "model"],
];

describe("init and explore", () => {
  it("recognise each protocol, and plan to cut each stream", async (t) => {
    const env = { NOTES_URL: (await notesServer(t)).url };
    for (const [i, [, start]] of sources.entries()) env[`SOURCE_URL_${i}`] = await start(t);
    const folder = project(t);
    const agent = [...inNode(sources[0][2]), ...sources.slice(1).map(([, , source]) => source)];
    const drafted = await folder.squall(["init", "--payload", "{{task}}", "--", ...agent], { env });
    assert.equal(drafted.code, 0, drafted.output);
    for (const [protocol] of sources) assert.match(folder.read("squall.yaml"), new RegExp(`protocol: ${protocol}\\b`));
    // The controls make that many, so no fault is tried.
    const explored = await folder.squall(["explore", "--max-writes", "12", "--jobs", "1", "--json", "-"], { env });
    const streams = parseOutput(explored.stdout).exploration.grid.filter((row) => /"cut"/.test(JSON.stringify(row.cells)));
    const calls = new Set(streams.map((row) => row.call.split(" ").slice(1, 3).join(" ")));
    assert.deepEqual([...calls].sort(), ["GET /responses", "POST /depot.Reports/Watch", "POST /responses", "POST /rpc"]);
  });
});

describe("the gateway", () => {
  trial("changes nothing for a client, and breaks only a treated task's gRPC stream", async (t) => {
    const dependencies = {};
    for (const [protocol, start] of sources) dependencies[protocol] = { protocol, upstream: await start(t) };
    const notes = await notesServer(t);
    dependencies.notes = { protocol: "http", upstream: notes.url };
    const fault = { kind: "stream", mode: "error-event", target: "grpc" };
    const site = await gateway(t, {
      dependencies,
      task: { deadline: "60s", settle: "20ms", effects: [], success: { call: "notes POST /notes" } },
      experiments: [experiment({ fault, radius: { percent: 50, allow: ["live-writes"] } })],
    });
    const through = (name) => dependencies[name].upstream.replace(/127\.0\.0\.1:\d+/, site.at[name]);
    async function said([program, ...args], SOURCE_URL, env) {
      const options = { program, env: { SOURCE_URL, NOTES_URL: notes.url, ...env } };
      return (await site.folder.start(args, options).ended).stdout.trim();
    }
    for (const [name, command, env, expected = "filed"] of [
      ...sources.map(([protocol, , source]) => [protocol, inNode(source)]),
      ["websocket", inPython("socket")],
      ["grpc", inPython("grpc"), { METHOD: "Missing" }, "gave up: NOT_FOUND"],
    ]) {
      const both = [dependencies[name].upstream, through(name)].map((url) => said(command, url, env));
      assert.deepEqual(await Promise.all(both), [expected, expected], name);
    }
    const card = await (await fetch(`${through("a2a")}/.well-known/agent-card.json`)).json();
    assert.equal(card.supportedInterfaces[0].url, `${through("a2a")}/rpc`);

    await site.arm();
    const seen = new Set();
    for (let i = 0; i < 40 && seen.size < 2; i++) seen.add(await said(inNode("grpc"), through("grpc"), { TASK_KEY: `key-${i}` }));
    assert.deepEqual([...seen].sort(), ["filed", "gave up: UNAVAILABLE"]);
    assert.equal(await said(inNode("grpc"), through("grpc")), "filed");
    assert.deepEqual(new Set(notes.reports), new Set([whole]));
  });
});
