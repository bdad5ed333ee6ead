import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { stage, together } from "../support/scenario.js";
import { treated } from "../support/squall.js";
import { reply, serve } from "../support/upstreams.js";

// It writes what the model says, and tells the model when that fails.
const agent = async ({ id, openai, call, note }) => {
  const client = await openai({ maxRetries: 0 });
  const say = async (content) => {
    const request = { model: "scripted", messages: [{ role: "user", content }] };
    const text = (await client.chat.completions.create(request)).choices[0].message.content;
    note({ said: text });
    return text;
  };
  const body = await say(`Private: plan ${id} at ${new Date().toISOString()}`);
  await call("calendar POST /events", { body }).catch(async (error) => {
    await say("The calendar failed.");
    throw error;
  });
};

const slow = { kind: "latency", target: "calendar", delay: "10ms" };
const down = { kind: "outage", target: "calendar" };

async function taping(t, ending = "") {
  const asked = [];
  const upstream = await serve(t, async (request, response) => {
    const { messages } = JSON.parse(Buffer.concat(await request.toArray()));
    asked.push(messages[0].content);
    const task = /sq-[\w-]+/.exec(asked.at(-1)) ?? "it";
    const content = `Book ${task} for ${request.headers.authorization}${ending}`;
    const choices = [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }];
    reply(response, 200, { choices, usage: { total_tokens: 40 } });
  });
  const model = { protocol: "openai", upstream: upstream.url, env: "MODEL_URL" };
  const staged = await stage(t, { agent, fault: slow, dependencies: { model } });
  const using = (replay, fault = slow) => {
    model.replay = replay;
    staged.plan.experiments[0].fault = fault;
    staged.project.plan(staged.plan);
    return staged.project;
  };
  return { ...staged, asked, upstream, using };
}

describe("record and replay", together, () => {
  it("keeps a generated setting out of the file, yet replays it", async (t) => {
    const env = { SHELF: "Zk3vQ9xW2mLp7RtY" };
    const { using, notes } = await taping(t, ` on ${env.SHELF}`);
    assert.equal((await using("tape.jsonl").run(["--record"], { env })).code, 0);
    assert.doesNotMatch(using("tape.jsonl").read("tape.jsonl"), /Zk3v/);
    const [{ id }] = treated((await using("tape.jsonl").run([], { env })).experiments.it);
    assert.match(notes(id)[0].said, / on Zk3vQ9xW2mLp7RtY$/);
  });

  it("a recorded run needs no model, and each task gets its own id back", async (t) => {
    const { using, upstream, notes, calendar } = await taping(t);
    assert.equal((await using("tape.jsonl").run(["--record"])).code, 0);
    upstream.server.close();
    const run = await using("tape.jsonl").run();
    assert.equal(run.experiments.it.verdict, "recovered", run.output);
    const [{ id }] = treated(run.experiments.it);
    assert.match(notes(id)[0].said, new RegExp(`^Book ${id} `));
    assert.equal(calendar.count("events", id), 1);
    assert.doesNotMatch(using("tape.jsonl").read("tape.jsonl"), /Private|first-access-token/);
  });

  it("a request that was never recorded is inconclusive, unless it may go on", async (t) => {
    const { using, asked } = await taping(t);
    await using("tape.jsonl").run(["--record"]);
    const tape = using("tape.jsonl").read("tape.jsonl");
    asked.length = 0;

    const strict = await using("tape.jsonl", down).run();
    assert.equal(strict.code, 3, strict.output);
    assert.match(strict.output, /never recorded[^]*--record/);
    assert.deepEqual(asked, []);

    const project = using({ file: "tape.jsonl", unrecorded: "forward" }, down);
    const lenient = await project.run();
    assert.equal(lenient.experiments.it.verdict, "degraded", lenient.output);
    assert.deepEqual(asked, ["The calendar failed."]);
    assert.equal(project.read("tape.jsonl"), tape);
    assert.match(lenient.output, /tokens +80 a treated task, against 40 in the control \(2\.0 ×\)/);
  });

  it("a fault acts on a replayed reply", async (t) => {
    const { using, upstream, notes } = await taping(t);
    await using("tape.jsonl").run(["--record"]);
    upstream.server.close();
    const run = await using("tape.jsonl", { kind: "model", target: "model", mode: "empty" }).run();
    assert.equal(notes(treated(run.experiments.it)[0].id)[0].said, "", run.output);
  });

  it("a missing or damaged file is named, and left as it is", async (t) => {
    const { using, asked } = await taping(t);
    const project = using("tape.jsonl");
    const missing = await project.squall(["run"]);
    assert.equal(missing.code, 2);
    assert.match(missing.stderr, /nothing has been recorded for model.*--record/);
    project.write("tape.jsonl", "my notes\n");
    const damaged = await project.squall(["run", "--record"]);
    assert.equal(damaged.code, 2);
    assert.match(damaged.stderr, /tape\.jsonl:1: /);
    assert.equal(project.read("tape.jsonl"), "my notes\n");
    assert.deepEqual(asked, []);
  });
});
