// The recipe in docs/route.md, as it is written there: agent → LiteLLM → HAProxy → squall → model.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";

import yaml from "js-yaml";

import { readPage } from "../e2e/manual/pages.js";
import { send, site, trial } from "../e2e/support/gateway.js";
import { isolated } from "../e2e/support/isolated.js";
import { printed, startProxy } from "../e2e/support/proxies.js";
import { root } from "../e2e/support/squall.js";
import { reply, serve } from "../e2e/support/upstreams.js";
import { until } from "../e2e/support/wait.js";

const [file, recipe] = readPage("docs/route.md").blocks.filter(({ language }) => language === "yaml");
const gatewayUrl = "http://127.0.0.1:4000";
const masterKey = "sk-only-this-test-knows";

function model(t, content) {
  const choices = [{ index: 0, finish_reason: "stop", message: { role: "assistant", content } }];
  const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
  return serve(t, (request, response) =>
    request.resume().on("end", () => reply(response, 200, { id: "1", object: "chat.completion", created: 1, model: "gpt-4o", choices, usage })),
  );
}

async function chat(id) {
  const { status, body } = await send(`${gatewayUrl}/v1/chat/completions`, {
    method: "POST",
    headers: { "x-request-id": id, "content-type": "application/json", authorization: `Bearer ${masterKey}` },
    body: JSON.stringify({ model: "chat", messages: [{ role: "user", content: "Hello" }] }),
  });
  assert.equal(status, 200, body);
  return JSON.parse(body).choices[0].message.content;
}

isolated(import.meta.url, () =>
  trial("a canary meets the fault behind LiteLLM, and no user does", async (t) => {
    const [primary, backup] = [await model(t, "primary"), await model(t, "backup")];
    const answers = [];
    const agent = http.createServer(async (request, response) => {
      answers.push(await chat(request.headers["x-request-id"]));
      reply(response, 200, { said: "done" });
    });
    await once(agent.listen(9000, "127.0.0.1"), "listening");
    t.after(() => agent.close());

    const plan = yaml.load(file.text.replace("https://models.example.com", primary.url).replace("https://backup.example.com", backup.url));
    // LiteLLM takes a model out at its first 401, unless the recipe stops that.
    const fault = { kind: "credential", target: "model" };
    const blast_radius = { ...plan.experiments[0].blast_radius, allow: "shared-credentials" };
    plan.experiments.push({ name: "key-refused", question: "Who else loses the model?", fault, blast_radius });
    const files = { "litellm.yaml": recipe.text };
    const gateway = await site(t, plan, { files });
    await gateway.start({ timeout: 600_000 });
    await startProxy(t, "haproxy", await printed(gateway, "haproxy"), plan.dependencies.model.front);
    const litellm = gateway.folder.start(["--config", "litellm.yaml", "--host", "127.0.0.1", "--port", "4000"], {
      program: path.join(root, "build/litellm/bin/litellm"),
      env: { MODEL_KEY: "one", BACKUP_KEY: "two", LITELLM_MASTER_KEY: masterKey, LITELLM_LOCAL_MODEL_COST_MAP: "True" },
      timeout: 600_000,
    });
    let failure;
    litellm.ended.then(({ output }) => (failure = output));
    await until("LiteLLM answers", () => (assert.ok(!failure, failure), send(`${gatewayUrl}/health/liveliness`).catch(() => null)), 400_000);

    assert.equal(await chat("user-42"), "primary");
    assert.equal((await gateway.api("GET", "/v1/status")).json.dependencies.some(({ calls }) => calls > 0), false);
    for (const { name } of plan.experiments) {
      const { stdout, output } = await gateway.squall("arm", name, "--wait", "--json", "-");
      const [{ verdict, faults_fired }] = JSON.parse(stdout).experiments;
      assert.deepEqual(answers.splice(0).slice(0, 2), ["primary", "backup"], output);
      assert.ok(faults_fired > 0 && ["recovered", "degraded"].includes(verdict), output);
      assert.equal(await chat("user-43"), "primary");
    }

    gateway.served.child.kill("SIGKILL");
    await gateway.served.ended;
    assert.deepEqual([await chat("user-44"), await chat("user-99")], ["primary", "primary"]);
  }, 800_000),
);
