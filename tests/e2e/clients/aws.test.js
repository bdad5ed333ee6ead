// AWS's SDKs through squall, against servers that check every signature.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { before, it } from "node:test";

import { bedrock, signedApi } from "../support/aws.js";
import { alone, batch, clientFile, eachCell, underFaults } from "../support/cells.js";
import { gateway, send, trial } from "../support/gateway.js";
import { awsVariables, isolated } from "../support/isolated.js";
import { errorFaults, modelFaults, streamFaults } from "../support/model-clients.js";
import { answer, booking, firstWord, usage } from "../support/providers.js";
import { project, treated } from "../support/squall.js";
import { reply } from "../support/upstreams.js";

const node = { module: "bedrock" };
const boto3 = { module: "aws_clients", environment: "services" };
const holds = (condition, seen) => assert.ok(condition, JSON.stringify(seen));

const raised = {
  server: "InternalServerException",
  overloaded: "ServiceUnavailableException",
  rate: "ThrottlingException",
  quota: "ThrottlingException",
  key: "ExpiredTokenException",
  context: "ValidationException",
};

function isHealthy(seen) {
  const [first, second] = seen.turns;
  holds(!seen.error && first.signature && second?.text === answer, seen);
  assert.deepEqual(JSON.parse(first.calls[0].input), booking);
  assert.equal(second.tokens, usage.input + usage.output);
}

const isCut = ({ turns }) => turns[1].text === firstWord && !turns[1].stop;
const expected = {
  cut: (seen) => isCut(seen) && !seen.error,
  reset: (seen) => seen.error && !seen.turns[1].stop,
  stall: (seen) => isCut(seen) && seen.waiting,
  "pings-only": (seen) => isCut(seen) && seen.waiting,
  "error-event": (seen) => isCut(seen) && /^internalServerException$/i.test(seen.error.name),
  // boto3 hands over an event of Converse that it cannot parse as an empty one.
  garbage: (seen, { client, runtime }) =>
    isCut(seen) && (seen.error || (runtime === boto3 && client === "converse")),
  empty: ({ turns: [, last] }) => last.text === "" && last.stop === "end_turn",
  length: ({ turns: [, { text, stop }] }) =>
    text && text !== answer && answer.startsWith(text) && stop === "max_tokens",
  refusal: ({ turns: [, { text, stop }] }) => text !== answer && /content_filtered|refusal/.test(stop),
  "bad-arguments": ({ turns: [{ calls, signature }] }) => signature && !JSON.parse(calls[0].input).title,
  "unknown-tool": ({ turns: [{ calls }] }) => calls[0].name === "no_such_tool",
  "repeat-tool-call": ({ turns }) => new Set(turns.map(({ calls }) => calls[0].id)).size === 3,
};

function modelCells(runtime, upstream) {
  const dependency = { protocol: "bedrock", upstream };
  return [
    ["converse", "whole", { ...errorFaults("bedrock"), ...modelFaults }],
    ["converse", "events", { ...streamFaults, ...modelFaults }],
    ["invoke", "events", { ...streamFaults, ...modelFaults }],
    ...(runtime === node ? [["invoke", "whole", modelFaults]] : []),
  ].flatMap(([client, how, faults]) =>
    Object.entries(faults).map(([what, fault]) => ({
      ...{ id: `${client} ${how} ${what}`, client, how, what, fault, dependency },
      mayWait: /stall|pings/.test(what),
    })),
  );
}

function checkModelCells(runtime, cells, { control, treatment }) {
  eachCell(cells, ({ id, what, client, mayWait }) => {
    if (!mayWait) isHealthy(control[id]);
    const seen = treatment[id];
    const name = seen.error?.name === "BedrockRuntimeServiceException" ? seen.error.message : seen.error?.name;
    if (what === "key" && runtime === node) assert.match(name, /security token .* is expired/);
    else if (raised[what]) assert.equal(name, raised[what]);
    else holds(expected[what](seen, { client, runtime }), seen);
  });
}

/** The least that boto3 takes for a success, in each protocol. */
function succeed(_, body, response) {
  response.end(/^Action=/.test(body) ? "<PublishResponse><PublishResult/></PublishResponse>" : "");
}

/** What each service raises when it throttles, when a token has expired, and when it breaks. */
const exceptions = {
  dynamodb: ["ProvisionedThroughputExceededException", "ExpiredTokenException", "InternalServerError"],
  sns: ["Throttling", "ExpiredToken", "InternalError"],
  lambda: ["TooManyRequestsException", "ExpiredTokenException", "ServiceException"],
  cloudwatch: ["ThrottlingException", "ExpiredTokenException", "InternalFailure"],
  s3: ["SlowDown", "ExpiredToken", "InternalError"],
};

function serviceCells(upstream) {
  const { rate, key, server } = errorFaults();
  const dependency = { protocol: "http", upstream };
  return Object.entries(exceptions).flatMap(([client, names]) =>
    [rate, key, server].map((fault, i) => ({
      ...{ id: `${client} ${names[i]}`, client, fault, dependency },
      exception: names[i],
    })),
  );
}

/** The note-taking agent and its two servers. squall has the agent's key only in `env`. */
async function noteTaker(t, options) {
  const model = await bedrock(t, options);
  const table = await signedApi(t, (_, __, response) => reply(response, 200, {}), options);
  const env = {
    ...awsVariables,
    AWS_ACCESS_KEY_ID: "AKIAANOTHERANOTHER00",
    AWS_SESSION_TOKEN: "a-session-of-the-note-taker",
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: model.url,
    AWS_ENDPOINT_URL_DYNAMODB: table.url,
  };
  const command = [process.execPath, clientFile("bedrock-agent.js")];
  const plan = (more = {}) => ({
    dependencies: {
      model: { protocol: "bedrock", upstream: model.url, env: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", ...more.model },
      table: { protocol: "http", upstream: table.url, env: "AWS_ENDPOINT_URL_DYNAMODB" },
    },
    agent: { command: more.command ?? command },
    task: { deadline: "60s", settle: "50ms", aftermath: false },
    experiments: [{ name: "cut", question: "Is half a note saved?", fault: { kind: "stream", target: "model" } }],
  });
  // Only the agent learns the secret.
  const { AWS_SECRET_ACCESS_KEY: secret, ...keyless } = env;
  const hiding = ["env", `AWS_SECRET_ACCESS_KEY=${secret}`, ...command];
  return { model, table, env, command, plan, keyless, hiding };
}

const findings = ({ experiments }) => experiments.cut.findings.map(({ id }) => id);

isolated(import.meta.url, () => {
  before(() => {
    fs.mkdirSync(path.join(os.homedir(), ".aws"));
    const lines = ["aws_access_key_id", "aws_secret_access_key"].map(
      (name) => `${name} = ${awsVariables[name.toUpperCase()]}\n`,
    );
    fs.writeFileSync(path.join(os.homedir(), ".aws/credentials"), `[default]\n${lines.join("")}`);
  });

  batch("the SDK for JavaScript meets every fault of a model", async (t) => {
    const model = await bedrock(t);
    const cells = modelCells(node, model.url);
    checkModelCells(node, cells, await underFaults(t, node, cells));
    assert.deepEqual([model.refused, model.invalid], [[], []]);
  });

  batch("so does boto3, which raises each service's own exceptions", async (t) => {
    const [model, api] = [await bedrock(t), await signedApi(t, succeed)];
    const [models, services] = [modelCells(boto3, model.url), serviceCells(api.url)];
    const link = { id: "presigned", client: "presigned", dependency: services[0].dependency };
    const results = await underFaults(t, boto3, [...models, ...services, link]);
    checkModelCells(boto3, models, results);
    eachCell([...services, link], ({ id, exception }) => {
      assert.equal(results.control[id].error, undefined);
      assert.equal(results.treatment[id].error?.name, exception);
    });
    assert.deepEqual([model.refused, model.invalid, api.refused], [[], [], []]);
  });

  it("`init` knows AWS's variables, and its file tells an agent that saves half an answer from its twin", async (t) => {
    const { model, table, env, command, plan } = await noteTaker(t);
    const folder = project(t);
    const init = await folder.squall(["init", "--once", "--", ...command], { env });
    assert.equal(init.code, 0, init.output);
    assert.match(folder.read("squall.yaml"), /model:\s+protocol: bedrock[^]*dynamodb:\s+protocol: http/);
    folder.write("cut.yaml", JSON.stringify({ version: 1, extends: "squall.yaml", experiments: plan().experiments }));

    const broken = await folder.run(["-f", "cut.yaml"], { env });
    assert.equal(broken.code, 1, broken.output);
    assert.ok(findings(broken).includes("cut-stream-accepted"), broken.output);
    assert.ok(table.accepted.some(({ body }) => body.includes(`"${firstWord}"`)));
    const careful = await folder.run(["-f", "cut.yaml"], { env: { ...env, CAREFUL: "1" } });
    assert.equal(careful.code, 0, careful.output);
    assert.deepEqual([model.refused, table.refused], [[], []]);
    const written = [init.output, broken.output, folder.read("squall.yaml"), folder.read(broken.json.history)];
    for (const name of ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"])
      assert.ok(!written.join().includes(env[name]), name);
  });

  it("a recorded stream is replayed with no upstream", async (t) => {
    const { model, env, plan } = await noteTaker(t);
    const folder = project(t, plan({ model: { replay: "model.jsonl" } }));
    await folder.run(["--record"], { env });
    const asked = model.accepted.length;
    assert.match(folder.read("model.jsonl"), /event: contentBlockDelta/);
    const replayed = await folder.run([], { env });
    assert.ok(findings(replayed).includes("cut-stream-accepted"), replayed.output);
    assert.equal(model.accepted.length, asked);
  });

  it("without the key, squall names itself as the cause of a refusal", async (t) => {
    const { plan, keyless, hiding } = await noteTaker(t);
    const run = await project(t, plan({ command: hiding })).run([], { env: keyless });
    assert.equal(run.experiments.cut.verdict, "inconclusive", run.output);
    assert.match(run.output.replace(/\s+/g, " "), /squall has not been given its key.*Give squall the agent's AWS_ACCESS_KEY_ID/);
  });

  it("without the key, a signature stays valid for an emulator, and under capture", async (t) => {
    for (const anyHost of [true, false]) {
      const { model, table, plan, keyless, hiding } = await noteTaker(t, { anyHost });
      const file = plan({ command: hiding });
      file.agent.capture = !anyHost;
      if (!anyHost) for (const dependency of Object.values(file.dependencies)) delete dependency.env;
      const run = await project(t, file).run([], { env: { ...keyless, CAREFUL: "1" } });
      assert.equal(run.code, 0, run.output);
      assert.equal(treated(run.experiments.cut).length, 1);
      assert.deepEqual([model.refused, table.refused], [[], []]);
    }
  });

  trial("the gateway signs again only what its key's holder signed for the gateway", async (t) => {
    const [model, other] = [await bedrock(t), await bedrock(t)];
    const dependencies = { model: { protocol: "bedrock", upstream: model.url } };
    const { at, served } = await gateway(t, { dependencies });
    const cell = (id, url) => ({ id, url, client: "converse", how: "events" });
    const seen = await alone(t, node, [cell("direct", other.url), cell("served", `http://${at.model}`)]);
    isHealthy(seen.direct);
    assert.deepEqual(seen.served, seen.direct);

    // A request that was overheard on its way to another server, and one that only names the key.
    const [{ url, host, body, headers: heard }] = other.accepted;
    const headers = Object.fromEntries(Object.entries(heard).filter(([name]) => !name.startsWith(":")));
    const accepted = model.accepted.length;
    for (const claimed of [host, at.model]) {
      const request = { method: "POST", body, headers: { ...headers, host: claimed } };
      assert.equal((await send(`http://${at.model}${url}`, request)).status, 403);
      assert.equal(model.refused.at(-1).headers.authorization, headers.authorization);
    }
    assert.equal(model.accepted.length, accepted);
    assert.match((await served.logged("signature-refused")).reason, /not signed for the port/);
  });
});
