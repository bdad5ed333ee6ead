// Fresh upstreams for one twin. Whatever their style, they keep their records in one store.
import { createAuth } from "../world/auth.js";
import { answerAsModel } from "../world/dialects.js";
import { sendJson, serve } from "../world/http.js";
import { createStore } from "../world/store.js";
import { startLlama } from "./llama.js";
import { anyTaskId, createModel } from "./model.js";

/** {env, state, close}: `env` has the agent's variables. */
export async function startWorld(agent, seed, llama) {
  const store = createStore();
  const auth = createAuth();
  const model = createModel(agent, seed);

  function create(collection, fields, key) {
    const url = new URL(`http://store/${collection}`);
    const headers = { "idempotency-key": key };
    return store.answer({ method: "POST", url, headers, body: JSON.stringify(fields) })[1];
  }

  function rest(call) {
    if (call.url.pathname !== "/availability") return store.answer(call);
    return [200, { flights: [{ number: "TP674", departs: "18:05", seats: 9 }] }];
  }

  function slack({ body }) {
    const { channel, text, client_msg_id: key } = JSON.parse(body);
    const { id } = create("chat", { reference: text.match(anyTaskId)?.[0], text }, key);
    if (!id) return [200, { ok: false, error: "invalid_arguments" }];
    const { at } = store.records.find((record) => record.id === id);
    return [200, { ok: true, channel, ts: (at / 1000).toFixed(6) }];
  }

  function graphql({ body }) {
    const { query, variables } = JSON.parse(body);
    if (query.startsWith("query"))
      return [200, { data: { company: { domain: variables.domain, employees: 240 } } }];
    const { id, error } = create("deals", variables.input, variables.input.clientMutationId);
    return [200, id ? { data: { createDeal: { id } } } : { errors: [{ message: error }] }];
  }

  const guarded = (call) =>
    auth.admits(call.headers.authorization) ? rest(call) : [401, { error: "invalid_token" }];
  const asJson = (answer) => (call, response) => sendJson(response, ...answer(call));
  const asModel = (call, response) => answerAsModel(model, call, response);
  const kinds = {
    openai: [asModel, "/v1"],
    llama: [null, "/v1"],
    anthropic: [asModel, ""],
    gemini: [asModel, ""],
    rest: [asJson(rest), ""],
    guarded: [asJson(guarded), ""],
    oauth: [asJson(auth.answer), "/oauth/token"],
    slack: [asJson(slack), "/api"],
    graphql: [asJson(graphql), "/graphql"],
    collector: [asJson(() => [200, { status: 1 }]), ""],
  };

  const env = {};
  const servers = [];
  for (const [variable, kind] of Object.entries(agent.upstreams)) {
    const [handle, path] = kinds[kind];
    servers.push(await (handle ? serve(handle) : startLlama(llama)));
    env[variable] = servers.at(-1).url + path;
  }
  return {
    env,
    state: { records: store.records, said: model.said },
    close: () => servers.forEach((server) => server.close()),
  };
}
