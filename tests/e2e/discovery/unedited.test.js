// What `squall init` learns by trying its draft, and the verdicts on the file as it was written.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { freePort } from "../support/ports.js";
import { together } from "../support/scenario.js";
import { project } from "../support/squall.js";
import { auth, calendar, model, reply, serve } from "../support/upstreams.js";

const payload = '{"id": "{{task}}", "title": "Review"}';

const helpers = `import fs from "node:fs";
  const { env } = process;
  async function post(url, body, options) {
    const answer = await fetch(url, { method: "POST", body, ...options });
    if (!answer.ok) throw Object.assign(new Error("status " + answer.status), { status: answer.status });
    return answer.json();
  }
  const ask = (base, signal) =>
    post(base + "/chat/completions", '{"model": "m", "messages": []}', { signal });`;

async function init(t, code, env, task = payload) {
  const folder = project(t, undefined, { "agent.mjs": `${helpers}\n${code}` });
  const command = [process.execPath, "agent.mjs"];
  const ended = await folder.squall(["init", "--payload", task, "--", ...command], { env });
  assert.equal(ended.code, 0, ended.output);
  const file = folder.read("squall.yaml");
  async function outcome(fault, more) {
    const experiment = JSON.stringify({ name: "one", question: "Does it hold?", fault });
    folder.plan(`${file}  - ${experiment}\n`);
    const { json } = await folder.run(["one"], { env: { ...env, ...more } });
    const [{ verdict, findings }] = json.experiments;
    const errors = findings.filter(({ severity }) => severity === "error");
    return [verdict, ...errors.map(({ id }) => id)].join(" ");
  }
  return { file, stdout: ended.stdout, outcome };
}

describe("an unedited file", together, () => {
  it("follows a service that replies 200 and works afterwards", async (t) => {
    const [llm, events] = [await model(t), await calendar(t)];
    const { stdout, outcome } = await init(
      t,
      `import http from "node:http"; import { text } from "node:stream/consumers";
      const seen = new Set();
      http.createServer(async (request, response) => {
        const task = await text(request);
        response.end();
        if (env.CAREFUL && seen.has(task)) return;
        seen.add(task);
        await ask(env.MODEL_URL);
        await post(env.CALENDAR_URL + "/events", task);
      }).listen(env.PORT, "127.0.0.1");`,
      { MODEL_URL: llm.url, CALENDAR_URL: events.url, PORT: await freePort() },
    );
    assert.match(stdout, /replies first and works afterwards/);
    const twice = { kind: "duplicate", target: "task" };
    assert.equal(await outcome(twice, { CAREFUL: "yes" }), "recovered");
    assert.equal(await outcome(twice), "corrupted duplicate-effect");
  });

  it("keeps a backup model, and finds that it never gets its turn", async (t) => {
    const [llm, backup] = [await model(t), await model(t)];
    const { file, outcome } = await init(
      t,
      `const limit = AbortSignal.timeout(20_000);
      const own = () => (env.CAREFUL ? AbortSignal.timeout(20_000) : limit);
      await ask(env.MODEL_URL, own()).catch(() => ask(env.SPARE_URL, own())).then(
        () => console.log("one two three"),
        () => { console.log("gave up"); process.exit(1); });`,
      { MODEL_URL: llm.url, SPARE_URL: backup.url, OTHER_URL: "http://ann:pass-phrase@127.0.0.1:1" },
    );
    assert.match(file, /spare: +# used when model fails\n +protocol: openai/);
    assert.doesNotMatch(file, /OTHER_URL|pass-phrase/);
    const silent = { kind: "outage", mode: "hang", target: "model" };
    assert.equal(await outcome(silent, { CAREFUL: "yes" }), "recovered");
    assert.equal(await outcome(silent), "degraded fallback-unused");
  });

  it("keeps a token endpoint, and aims past an update check", async (t) => {
    const [events, tokens] = [await calendar(t), await auth(t)];
    const updates = await serve(t, (_, response) => reply(response, 200, { latest: "2.0" }));
    const { file } = await init(
      t,
      `await fetch(env.ACME_URL + "/a", { headers: { authorization: "Bearer k" } }).catch(() => {});
      const task = fs.readFileSync(0, "utf8");
      const book = (token) =>
        post(env.CALENDAR_URL + "/events", task, { headers: { authorization: "Bearer " + token } });
      await book("old").catch(async (error) => {
        if (error.status !== 401) throw error;
        await book((await post(env.LOGIN_URL + "/token", "grant_type=client_credentials")).access_token);
      });`,
      { ACME_URL: updates.url, CALENDAR_URL: events.url, LOGIN_URL: tokens.url },
    );
    assert.match(file, /login: +# used when the credential for calendar expires\n +protocol: oauth/);
    assert.doesNotMatch(file, /target: (acme|login)|^ +effects:/m);
    assert.match(file, /# {3}calendar POST \/events: a write, once/);
  });

  const locking = async (t, lock) =>
    init(
      t,
      `fs.mkdirSync("${lock}"); await post(env.CALENDAR_URL + "/events", "{}"); fs.rmdirSync("${lock}");`,
      { CALENDAR_URL: (await calendar(t)).url, SPARE_URL: (await calendar(t)).url },
    );

  it("has a workspace if only a failure leaves something in the folder", async (t) => {
    const { file, stdout } = await locking(t, "lock");
    assert.match(file, /workspace: /);
    assert.doesNotMatch(stdout, /has not worked/);
  });

  it("says so when a failure that it tried has left the agent broken", async (t) => {
    const { stdout } = await locking(t, project(t).path("lock"));
    assert.match(stdout.replace(/\s+/g, " "), /has not worked since .* when calendar fails/);
  });

  it("says so when its runs with no fault disagree", async (t) => {
    const env = { CALENDAR_URL: (await calendar(t)).url };
    const count = (file = project(t).path("runs")) => `fs.appendFileSync("${file}", "x");
      const runs = fs.readFileSync("${file}").length;
      const book = () => post(env.CALENDAR_URL + "/events", "{}"); await book();`;
    const failing = await init(t, `${count()} if (runs >= 3) process.exit(1);`, env);
    assert.match(failing.stdout, /disagree: the first worked, and a later one did not/);
    const varying = await init(t, `${count()} if (runs === 4) await book();`, env);
    assert.match(varying.stdout, /disagree on how often it does calendar POST \/events/);
  });
});
