// Fresh upstreams for one run of one agent. They keep their own state and logs.
import { fileURLToPath } from "node:url";

import { createAuth } from "./auth.js";
import { answerAsModel } from "./dialects.js";
import { sendJson, serve } from "./http.js";
import { mcpOverHttp } from "./mcp.js";
import { createModel } from "./model.js";
import { joinRabbit } from "./rabbit.js";
import { startRedis } from "./redis.js";
import { createStore } from "./store.js";

const stdioServer = fileURLToPath(new URL("mcp-stdio.js", import.meta.url));
let worlds = 0;

/** `wanted` is an experiment file's `dependencies`, without their addresses. */
export async function startWorld(wanted, seed) {
  const store = createStore();
  const auth = createAuth();
  const model = createModel(seed);
  const served = [];
  const broker = [];
  const running = [];
  const queue = `work-${++worlds}`;
  const guarded = Object.values(wanted).some(({ protocol }) => protocol === "oauth");

  async function keep(starting) {
    const server = await starting;
    running.push(server);
    return server.url;
  }

  const listen = (dependency, handle) =>
    keep(
      serve((call, response) => {
        served.push({ at: Date.now(), dependency, method: call.method, path: call.url.pathname });
        return handle(call, response);
      }),
    );

  function asStore(call, response) {
    if (guarded && !auth.admits(call.headers.authorization))
      return sendJson(response, 401, { error: "invalid_token" });
    return sendJson(response, ...store.answer(call));
  }
  const asModel = (call, response) => answerAsModel(model, call, response);
  const asAuth = (call, response) => sendJson(response, ...auth.answer(call));

  async function address(name, { protocol, stdio }) {
    switch (protocol) {
      case "http":
        return { upstream: await listen(name, asStore) };
      case "oauth":
        return { upstream: await listen(name, asAuth) };
      case "openai":
        return { upstream: `${await listen(name, asModel)}/v1` };
      case "anthropic":
      case "gemini":
        return { upstream: await listen(name, asModel) };
      case "redis":
        return { upstream: await keep(startRedis(broker)) };
      case "amqp":
        return { upstream: await keep(joinRabbit(queue, broker)) };
      case "mcp": {
        const storeUrl = await listen(name, asStore);
        if (stdio) return { command: [process.execPath, stdioServer, name, storeUrl] };
        return { upstream: `${await listen(name, await mcpOverHttp(name, storeUrl))}/mcp` };
      }
      default:
        throw new Error(`no upstream speaks ${protocol}`);
    }
  }

  const dependencies = {};
  for (const [name, each] of Object.entries(wanted))
    dependencies[name] = { protocol: each.protocol, env: each.env, ...(await address(name, each)) };

  return {
    dependencies,
    queue,
    state: {
      records: store.records,
      said: model.said,
      revocations: auth.revocations,
      served,
      broker,
    },
    close: () => running.forEach((server) => server.close()),
  };
}
