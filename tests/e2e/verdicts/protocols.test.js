// Verdicts that rest on what a protocol says beyond its status, with real clients where there are any.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { describe, it } from "node:test";

import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";

import { calendarServer } from "../clients/calendar-server.js";
import { serve2 } from "../support/http2.js";
import { redis } from "../support/redis.js";
import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

/**
 * The result for a process that runs `agent`, which is copied as source. It gets the URL of the one
 * dependency, `dep`, and `load`, which imports one of `packages`.
 */
async function judged(t, { protocol = "http", upstream, agent, task, fault, packages = [] }) {
  const places = Object.fromEntries(packages.map((name) => [name, import.meta.resolve(name)]));
  const source = `const load = (name) => import(${JSON.stringify(places)}[name]);
    console.log((await (${agent})(process.env.DEP, load)) ?? "done");
    process.exit();`;
  const plan = {
    dependencies: { dep: { protocol, upstream, env: "DEP" } },
    agent: { command: [process.execPath, "agent.mjs"] },
    task: { deadline: "60s", settle: "50ms", success: { output: "done" }, ...task },
    experiments: [{ name: "it", question: "Does it hold?", fault }],
  };
  const run = await project(t, plan, { "agent.mjs": source }).run();
  return { ...run.experiments.it, output: run.output };
}

async function expect(t, verdict, row) {
  const result = await judged(t, row);
  assert.equal(result.verdict, verdict, result.output);
  if (row.says) assert.match(result.reason, row.says);
}

const lost = (target) => ({ kind: "outage", mode: "lost-reply", target, count: 1 });

describe("an API with one URL", together, () => {
  // It refuses a write that it has had before.
  async function ledger(t) {
    const seen = new Set();
    return serve(t, async (request, response) => {
      const { id, method, params } = await json(request);
      const again = method === "pay" && seen.has(params.bill);
      if (method === "pay") seen.add(params.bill);
      const outcome = again ? { error: { code: -32602 } } : { result: true };
      reply(response, 200, { jsonrpc: "2.0", id, ...outcome });
    });
  }
  async function agent(url) {
    const call = (method) => {
      const params = { bill: process.env.SQUALL_TASK, for: method === "pay" ? "rent" : "a quote" };
      const body = JSON.stringify({ jsonrpc: "2.0", id: Math.random(), method, params });
      return fetch(url, { method: "POST", body });
    };
    await call("quote");
    await call("pay").catch(() => call("pay"));
  }

  for (const pattern of ["dep POST / pay", 'dep POST body~"for":"rent"'])
    it(`counts \`${pattern}\` once if its repeat gets an error inside a 200`, async (t) =>
      expect(t, "recovered", {
        upstream: (await ledger(t)).url,
        agent,
        task: { effects: [pattern] },
        fault: lost(pattern),
      }));

  it("is judged by gRPC's trailer", async (t) => {
    const server = await serve2(t, (stream, headers) => {
      stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": headers.code }));
      stream.resume().on("end", () => stream.end("reply"));
    });
    await expect(t, "corrupted", {
      upstream: server.url,
      // Its second try is denied, which it overlooks.
      agent: async (url) => {
        const session = (await import("node:http2")).connect(url);
        const headers = { ":method": "POST", ":path": "/a.B/C", "content-type": "application/grpc" };
        const call = (code) =>
          new Promise((resolve) => {
            const stream = session.request({ ...headers, code }).end("request");
            stream.on("response", (got) => stream.resume().on("end", () => resolve(got[":status"])));
          });
        if ((await call("0")) !== 200) await call("7");
      },
      task: { effects: ["dep POST /a.B/C"] },
      fault: { kind: "outage", mode: "error", target: "dep", count: 1 },
    });
  });
});

describe("Redis", together, () => {
  const row = async (t) => ({
    protocol: "redis",
    upstream: (await redis(t)).url,
    packages: ["ioredis"],
    task: { effects: ["dep RPUSH orders"] },
  });

  it("is still read after SUBSCRIBE", async (t) =>
    expect(t, "corrupted", {
      ...(await row(t)),
      agent: async (url, load) => {
        const client = new (await load("ioredis")).Redis(url);
        await client.subscribe("news", "sport");
        await client.unsubscribe();
        await client.rpush("orders", "one");
      },
      fault: lost("dep RPUSH orders"),
    }));

  it("leaves a doubt where a script may have done the effect", async (t) =>
    expect(t, "inconclusive", {
      ...(await row(t)),
      agent: async (url, load) => {
        const client = new (await load("ioredis")).Redis(url);
        const script = "return redis.call('rpush', KEYS[1], 'one')";
        await client.rpush("orders", "one").catch(() => client.eval(script, 1, "orders"));
      },
      fault: { kind: "outage", mode: "error", target: "dep RPUSH orders", count: 1 },
      says: /RPUSH orders/,
    }));

  it("never passes a cluster's client", async (t) => {
    const node = await redis(t, { cluster: true });
    await expect(t, "inconclusive", {
      ...(await row(t)),
      upstream: node.url,
      agent: async (url, load) => {
        await new (await load("ioredis")).Cluster([url]).rpush("orders", "one");
      },
      task: { effects: [] },
      fault: { kind: "latency", target: "dep", delay: "10ms" },
      says: /Redis Cluster/,
    });
  });
});

it("an MCP result is read from the stream of the HTTP+SSE transport", async (t) => {
  const make = await calendarServer(2025, () => {});
  const sessions = new Map();
  const server = await serve(t, async (request, response) => {
    const session = sessions.get(request.url.split("=")[1]);
    if (session) return session.handlePostMessage(request, response);
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await make().connect(transport);
  });
  await expect(t, "recovered", {
    protocol: "mcp",
    upstream: `${server.url}/sse`,
    packages: ["index", "sse"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`),
    agent: async (url, load) => {
      const { Client } = await load("@modelcontextprotocol/sdk/client/index.js");
      const { SSEClientTransport } = await load("@modelcontextprotocol/sdk/client/sse.js");
      const client = new Client({ name: "agent", version: "1" });
      await client.connect(new SSEClientTransport(new URL(url)));
      const book = () => client.callTool({ name: "create_event", arguments: { title: "Review" } });
      await book().catch(book);
    },
    task: { effects: ["dep call create_event"] },
    fault: { kind: "outage", mode: "error", target: "dep call create_event", count: 1 },
  });
});

it("a background Response that is resumed is no cut answer", async (t) => {
  const words = "The review is done and booked for nine on Monday in the large room".split(/(?= )/);
  const events = [
    { type: "response.created", response: { id: "resp_1", status: "queued", output: [] } },
    ...words.map((delta) => ({ type: "response.output_text.delta", output_index: 0, delta })),
    { type: "response.completed", response: { id: "resp_1", status: "completed", output: [] } },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
  const server = await serve(t, (request, response) => {
    const after = new URL(request.url, "http://a").searchParams.get("starting_after") ?? -1;
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events.slice(Number(after) + 1))
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await expect(t, "recovered", {
    protocol: "openai",
    upstream: `${server.url}/v1`,
    packages: ["openai"],
    agent: async (baseURL, load) => {
      const { responses } = new (await load("openai")).OpenAI({ baseURL, apiKey: "unused" });
      const asked = { model: "m", input: "Book it", background: true, stream: true };
      let [text, last] = ["", undefined];
      for await (last of await responses.create(asked)) text += last.delta ?? "";
      if (last.type === "response.completed") return text;
      const rest = { stream: true, starting_after: last.sequence_number };
      for await (last of await responses.retrieve("resp_1", rest)) text += last.delta ?? "";
      return text;
    },
    task: { effects: [] },
    fault: { kind: "stream", mode: "cut", target: "dep", after_events: 8, count: 1 },
  });
});
