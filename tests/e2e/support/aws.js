// Stand-ins for AWS. They check signatures with the SDK's own signer and frame events with its own
// codec, so they share no code with squall. No vendor was called.
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { EventStreamCodec } from "@smithy/core/event-streams";
import { SignatureV4 } from "@smithy/signature-v4";

import { awsVariables } from "./isolated.js";
import { script } from "./providers.js";
import { anthropic } from "./providers/anthropic.js";
import { reply } from "./upstreams.js";

class Sha256 {
  constructor(key) {
    this.hash = key ? createHmac("sha256", key) : createHash("sha256");
  }
  update = (data) => this.hash.update(data);
  digest = async () => this.hash.digest();
}

async function isSigned({ method, url, headers }, body) {
  const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
  const stated = (name) =>
    searchParams.get(`X-Amz-${name}`) ?? new RegExp(`${name}=([^,]+)`).exec(headers.authorization)?.[1];
  if (!stated("Signature")) return false;
  const [accessKeyId, , region, service] = stated("Credential").split("/");
  const signer = new SignatureV4({
    ...{ region, service, sha256: Sha256, applyChecksum: false, uriEscapePath: service !== "s3" },
    credentials: { accessKeyId, secretAccessKey: awsVariables.AWS_SECRET_ACCESS_KEY },
  });
  const names = stated("SignedHeaders").split(";");
  const signed = names.map((name) => [name, headers[name] ?? headers.host ?? headers[":authority"]]);
  const request = {
    ...{ method, body, path: pathname },
    query: Object.fromEntries(searchParams),
    headers: Object.fromEntries(signed),
  };
  const stamp = headers["x-amz-date"] ?? searchParams.get("X-Amz-Date");
  const signingDate = new Date(stamp.replace(/(....)(..)(..T..)(..)(..Z)/, "$1-$2-$3:$4:$5"));
  if (headers.authorization) {
    const again = await signer.sign(request, { signingDate, signableHeaders: new Set(names) });
    return again.headers.authorization.endsWith(stated("Signature"));
  }
  request.headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD";
  const unsigned = new Set(["x-amz-content-sha256"]);
  const again = await signer.presign(request, {
    ...{ signingDate, unsignableHeaders: unsigned, unhoistableHeaders: unsigned },
    expiresIn: Number(searchParams.get("X-Amz-Expires")),
  });
  return again.query["X-Amz-Signature"] === stated("Signature");
}

/**
 * Serves `answer(request, body, response)` over HTTP/1.1 and cleartext HTTP/2, to requests with a
 * valid signature. Their Host must be the server's own, unless it takes `anyHost` as emulators do.
 * `accepted` and `refused` list the requests.
 */
export async function signedApi(t, answer, { anyHost = false } = {}) {
  const api = { accepted: [], refused: [] };
  async function handle(request, response) {
    const body = await buffer(request).catch(() => null);
    if (!body) return;
    const { url, headers } = request;
    const host = headers.host ?? headers[":authority"];
    const valid = (anyHost || api.url === `http://${host}`) && (await isSigned(request, body));
    (valid ? api.accepted : api.refused).push({ url, host, headers, body: `${body}` });
    if (valid) return answer(request, body, response);
    response.setHeader("x-amzn-errortype", "InvalidSignatureException");
    reply(response, 403, { __type: "InvalidSignatureException", message: "It does not match." });
  }
  const [older, newer] = [http.createServer(handle), http2.createServer(handle)];
  const sockets = [];
  const server = net.createServer({ allowHalfOpen: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    socket.once("readable", () => {
      const first = socket.read() ?? "";
      socket.unshift(first);
      (`${first}`.startsWith("PRI") ? newer : older).emit("connection", socket);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return Object.assign(api, { url: `http://127.0.0.1:${server.address().port}` });
}

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);
const text = (value) => ({ type: "string", value });
const frame = ([type, payload]) =>
  codec.encode({
    headers: {
      ":event-type": text(type),
      ":content-type": text("application/json"),
      ":message-type": text("event"),
    },
    body: Buffer.from(JSON.stringify({ ...payload, p: "abcdefgh" })),
  });

const thought = { text: "The calendar can do that.", signature: "c2lnbmVk" };
const usageOf = ({ input, output }) => ({
  inputTokens: input,
  outputTokens: output,
  totalTokens: input + output,
});

const converse = {
  read({ messages, toolConfig }) {
    const blocks = messages.flatMap(({ content }) => content);
    const of = (type) => blocks.flatMap((block) => block[type] ?? []);
    const ids = of("toolUse").map(({ toolUseId }) => toolUseId);
    const broken =
      new Set(ids).size < ids.length ||
      of("reasoningContent").some((x) => x.reasoningText.signature !== thought.signature);
    const results = of("toolResult").map(({ content }) => JSON.stringify(content));
    return { tools: toolConfig, results, invalid: broken && "an id is repeated, or a signature lost" };
  },
  whole({ turn, call, words, usage }) {
    const input = call && JSON.parse(call.fragments.join(""));
    const content = call
      ? [
          { reasoningContent: { reasoningText: thought } },
          { toolUse: { toolUseId: `tooluse_${turn}`, name: call.name, input } },
        ]
      : [{ text: words.join("") }];
    return {
      output: { message: { role: "assistant", content } },
      stopReason: call ? "tool_use" : "end_turn",
      usage: usageOf(usage),
      metrics: { latencyMs: 5 },
    };
  },
  events(said) {
    const { turn, call, words } = said;
    const { stopReason, usage, metrics } = converse.whole(said);
    const block = (contentBlockIndex, deltas) => [
      ...deltas.map((delta) => ["contentBlockDelta", { contentBlockIndex, delta }]),
      ["contentBlockStop", { contentBlockIndex }],
    ];
    const reasoning = Object.entries(thought).map(([key, value]) => ({ reasoningContent: { [key]: value } }));
    const start = { toolUse: { toolUseId: `tooluse_${turn}`, name: call?.name } };
    const content = call
      ? [
          ...block(0, reasoning),
          ["contentBlockStart", { contentBlockIndex: 1, start }],
          ...block(1, call.fragments.map((input) => ({ toolUse: { input } }))),
        ]
      : block(0, words.map((text) => ({ text })));
    return [
      ["messageStart", { role: "assistant" }],
      ...content,
      ["messageStop", { stopReason }],
      ["metadata", { usage, metrics }],
    ];
  },
};

/** Claude's own bodies, with each event in a chunk. */
const invoke = {
  ...anthropic,
  events: (said) =>
    anthropic
      .events(said)
      .map((event) => ["chunk", { bytes: Buffer.from(event.split("data: ")[1].trim()).toString("base64") }]),
};

/** The script of providers.js behind Bedrock's APIs. `invalid` lists the rules that requests broke. */
export async function bedrock(t, options) {
  const invalid = [];
  async function answer({ url }, body, response) {
    const dialect = url.includes("/converse") ? converse : invoke;
    const asked = dialect.read(JSON.parse(body));
    if (asked.invalid) invalid.push(asked.invalid);
    if (!url.endsWith("stream")) return reply(response, 200, dialect.whole(script(asked)));
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    for (const event of dialect.events(script(asked))) {
      response.write(frame(event));
      await sleep(1);
    }
    response.end();
  }
  return Object.assign(await signedApi(t, answer, options), { invalid });
}
