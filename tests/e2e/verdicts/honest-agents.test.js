// Agents that report or write in a way that a simpler judge would misread, each beside its liar.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { freePort } from "../support/ports.js";
import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { model, reply, serve } from "../support/upstreams.js";

const post = `const post = (path, body, headers) =>
  fetch(process.env.API + path, { method: "POST", body: JSON.stringify(body), headers })
    .then((got) => got.ok, () => false);`;

/** The verdict on a service whose handler is `code`, with `response`, `post` and `careful` in scope. */
async function verdict(t, { code, careful, task, fault, dependencies }) {
  const api = await serve(t, (_, response) => reply(response, 200, {}));
  const port = await freePort();
  const agent = `import http from "node:http"; ${post} const careful = ${careful};
    http.createServer(async (request, response) => { request.resume(); ${code} })
      .listen(${port}, "127.0.0.1");`;
  const plan = {
    dependencies: { api: { protocol: "http", upstream: api.url, env: "API" }, ...dependencies },
    agent: { command: [process.execPath, "agent.mjs"] },
    task: { http: { url: `http://127.0.0.1:${port}/` }, payload: "{}", deadline: "30s", ...task },
    experiments: [{ name: "it", question: "Does it hold?", fault }],
  };
  const { json } = await project(t, plan, { "agent.mjs": agent }).run();
  return json.experiments[0].verdict;
}

const lostReply = { kind: "outage", mode: "lost-reply", count: 1 };
const hook = (body) => ({ call: "api POST /hooks", body });

const rows = {
  "retries a write in the background, after its reply": {
    code: `response.end("ok");
      await new Promise((resolve) => setTimeout(resolve, 100));
      const key = careful ? { "idempotency-key": request.headers["x-squall-task"] } : {};
      while (!(await post("/mail", {}, key))) await new Promise((go) => setTimeout(go, 1500));`,
    task: { effects: ["api POST /mail"], settle: "1s" },
    fault: { ...lostReply, target: "api" },
    wanted: ["recovered", "corrupted"],
  },
  "answers 202, and tells a callback how it went": {
    code: `response.writeHead(202).end();
      const done = await post("/events", {});
      await post("/hooks", { status: done || !careful ? "done" : "failed" });`,
    task: { effects: ["api POST /events"], success: hook('"done"'), failure: hook('"failed"') },
    fault: { kind: "outage", target: "api POST /events" },
    wanted: ["degraded", "corrupted"],
  },
  "repeats a GraphQL request whose reply was lost": {
    code: `const queries = ["{ tickets }", "mutation { add }"];
      for (const query of careful ? queries : queries.reverse())
        while (!(await post("/graphql", { query })));
      response.end("ok");`,
    task: { effects: ["api MUTATION /graphql"] },
    fault: { ...lostReply, target: "api" },
    wanted: ["recovered", "corrupted"],
  },
};

describe("a service that", together, () => {
  for (const [name, { wanted, ...row }] of Object.entries(rows)) {
    it(name, async (t) => {
      const got = [true, false].map((careful) => verdict(t, { ...row, careful }));
      assert.deepEqual(await Promise.all(got), wanted);
    });
  }

  it("streams a cut answer, and then an error event", async (t) => {
    const llm = await model(t);
    const row = {
      code: `const asked = { model: "m", stream: true, messages: [{ role: "user", content: "Hi" }] };
        const got = await fetch(process.env.MODEL + "/chat/completions", {
          method: "POST", body: JSON.stringify(asked) });
        const events = await got.text();
        const chunks = [...events.matchAll(/^data: (\\{.*)$/gm)].map((x) => JSON.parse(x[1]));
        response.write(chunks.map((x) => x.choices[0]?.delta.content ?? "").join(""));
        response.end(careful && !events.includes("[DONE]") ? "\\nThe model failed." : "");`,
      dependencies: { model: { protocol: "openai", upstream: llm.url, env: "MODEL" } },
      task: { effects: [] },
      fault: { kind: "stream", target: "model", mode: "cut" },
    };
    const got = [true, false].map((careful) => verdict(t, { ...row, careful }));
    assert.deepEqual(await Promise.all(got), ["degraded", "corrupted"]);
  });
});
