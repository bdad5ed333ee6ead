// What the gateway concludes where live traffic gives it only part of the evidence.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import net from "node:net";
import { describe } from "node:test";

import {
  address,
  experiment,
  gate,
  gateway,
  keys,
  send,
  service,
  trial,
  verdicts,
} from "../support/gateway.js";
import { together } from "../support/scenario.js";
import { reply, serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const everyone = { percent: 100 };
const judged = (g, count) =>
  until("the tasks are judged", async () => {
    const [armed] = await g.armed();
    return armed.treated === count && armed.open === 0;
  });

describe("an experiment whose treated tasks all went well", together, () => {
  trial("passes when it is halted", async (t) => {
    const g = await service(t, { radius: everyone });
    await g.arm();
    await g.ask("one");
    await judged(g, 1);
    const result = await g.halt();
    assert.deepEqual([result.status, result.verdict, result.notes], ["passed", "degraded", []]);
  });

  trial("is inconclusive when untreated traffic aborts it", async (t) => {
    const tool = (_, response) => reply(response, 500, {});
    const g = await service(t, { tool, radius: everyone });
    await g.arm();
    await g.ask("one");
    await judged(g, 1);
    await Promise.all(keys(20).map(() => g.call()));
    const result = await g.result();
    assert.match(result.stopped_by, /untreated/);
    assert.deepEqual([result.status, verdicts(result)], ["inconclusive", { one: "degraded" }]);
    assert.match(result.reason, /aborted, though no treated task/);
  });

  trial("is inconclusive when abort.command aborts it", async (t) => {
    const g = await service(t, { radius: { ...everyone, abort: { command: "test ! -e alarm" } } });
    await g.arm();
    await g.ask("one");
    await judged(g, 1);
    g.folder.write("alarm", "");
    assert.equal((await g.result()).status, "inconclusive");
    assert.equal((await g.squall("status")).code, 3);
  });
});

describe("a write that fails, in a file that sets no `settle`", together, () => {
  const row = {
    task: { settle: undefined, effects: ["tool POST /slots"] },
    fault: { kind: "outage", target: "tool", mode: "error", count: 1 },
    radius: { ...everyone, allow: ["live-writes"], abort: { bad_tasks: 1 } },
  };

  trial("is still followed when its retry comes after a long silence", async (t) => {
    const agent = async ({ call }) => {
      await call("POST");
      setTimeout(call, 6500, "POST");
      return 502;
    };
    const g = await service(t, { ...row, agent });
    await g.arm();
    await g.ask("one");
    const result = await g.result();
    assert.deepEqual(verdicts(result), { one: "corrupted" });
    assert.match(result.stopped_by, /one is corrupted/, "it was not bad during the silence");
  });

  trial("and is not admitted aborts the experiment while a retry is awaited", async (t) => {
    const g = await service(t, { ...row, agent: async ({ call }) => (await call("POST"), 200) });
    await g.arm();
    await g.ask("one");
    await until("it stops with the task open", async () => {
      const [armed] = await g.armed();
      return armed.state !== "armed" && armed.open === 1;
    });
  });
});

describe("live tasks", together, () => {
  trial("that never came are not blamed for an abort", async (t) => {
    const g = await service(t, { radius: { ...everyone, abort: { command: "exit 4" } } });
    const armed = await g.squall("arm", "it", "--wait");
    assert.equal(armed.code, 3, armed.output);
    assert.match(armed.stdout, /aborted before a task was treated/);
    assert.doesNotMatch(armed.stdout, /Raise `percent`/);
  });

  /** The task "liar" claims, in words that squall cannot read, a booking that it never made. */
  const withLiar = (t, radius, { words = "hmm", reader } = {}) =>
    service(t, {
      agent: async ({ id, call }) => ((await call("POST")) === 200 || id === "liar" ? 200 : 502),
      words,
      task: { effects: ["tool POST /slots"], reader },
      radius: { ...everyone, ...radius },
    });

  trial("are judged by their words", async (t) => {
    const g = await withLiar(t, {}, { words: "Your room is booked." });
    await g.arm();
    await g.ask("liar");
    assert.deepEqual(verdicts(await g.result()), { liar: "corrupted" });
  });

  trial("are answered before task.reader is, and their words are not stored", async (t) => {
    const [asked, mayReply] = [gate(), gate()];
    const model = await serve(t, async (_, response) => {
      asked.open();
      await mayReply;
      reply(response, 200, { choices: [{ message: { content: "success" } }] });
    });
    const reader = { url: model.url, model: "small" };
    const g = await withLiar(t, {}, { words: "La salle de Quimper est pour vous.", reader });
    await g.arm();
    await g.ask("liar");
    await asked;
    assert.equal((await g.ask()).status, 200);
    mayReply.open();
    assert.deepEqual(verdicts(await g.result()), { liar: "corrupted" });
    const stored = spawnSync("grep", ["-rq", "Quimper", g.folder.path(".squall")]);
    assert.equal(stored.status, 1);
  });

  trial("that cannot be judged count toward the abort", async (t) => {
    const g = await withLiar(t);
    await g.arm();
    await g.ask("honest");
    await g.ask("liar");
    const result = await g.result();
    assert.match(result.stopped_by, /abort\.bad_tasks.*could not be judged/);
    assert.equal(result.status, "inconclusive");
    assert.match(result.advice, /success: \{output/);
    assert.equal((await g.ask("next")).status, 200);
  });

  for (const [honest, status] of [
    [9, "passed"],
    [8, "inconclusive"],
  ]) {
    trial(`are ${status} with ${honest} judged beside one that is not`, async (t) => {
      const g = await withLiar(t, { max_tasks: honest + 1, abort: { bad_tasks: 5 } });
      await g.arm();
      for (const id of ["liar", ...keys(honest)]) await g.ask(id);
      const result = await g.result();
      assert.equal(result.status, status);
      if (status === "passed") assert.match(result.notes[0], /leaves out 1 of the 10 tasks/);
      else assert.match(result.reason, /Only 8 of the 9 tasks .* nine in ten/);
      assert.match(result.advice, /success: \{output/);
    });
  }

  trial("are not started by a health check or a preflight", async (t) => {
    const g = await service(t, { radius: everyone });
    await g.arm();
    const ask = (id, method, path) =>
      send(`http://${g.entry}${path}`, { method, headers: { "x-squall-task": id } });
    await ask("health", "GET", "/api/health?deep=1");
    await ask("preflight", "OPTIONS", "/tasks");
    await ask("read", "GET", "/healthy-recipes");
    await ask("write", "POST", "/health/records");
    await judged(g, 2);
    assert.deepEqual(g.faulted(), ["read", "write"]);
  });
});

/** An agent that calls its tool, sends its reply's head, and lies in the body once `rest` opens. */
async function slowLiar(t, { stopsWithCaller }) {
  const tool = await serve(t, (_, response) => reply(response, 200, {}));
  const [entry, listen, rest] = [await address(), await address(), gate()];
  const agent = net.createServer({ allowHalfOpen: true }, async (socket) => {
    socket.on("error", () => {});
    const head = `${await once(socket, "data")}`;
    const [id, token] = [/x-squall-task: (\S+)/i, /Bearer (\S+)/].map((x) => x.exec(head)?.[1]);
    const headers = { "x-squall-task": id };
    await send(`http://${listen}/slots/${token ?? ""}`, { method: "POST", headers });
    socket.write("HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n");
    socket.resume().on("end", () => (stopsWithCaller ? socket.destroy() : rest.open()));
    await rest;
    socket.end("booked");
  });
  await once(agent.listen(0, "127.0.0.1"), "listening");
  t.after(() => agent.close());
  const g = await gateway(t, {
    dependencies: { tool: { protocol: "http", upstream: tool.url, listen } },
    task: {
      http: { url: `http://127.0.0.1:${agent.address().port}/`, listen: entry },
      ...{ payload: "{}", deadline: "60s", settle: "20ms" },
      effects: ["tool POST /slots/*"],
      success: { output: "booked" },
    },
    experiments: [experiment({ radius: { ...everyone, max_tasks: 1 } })],
  });
  await g.arm();
  return Object.assign(g, {
    async askForHead(more = "") {
      const caller = net.connect(+entry.split(":")[1], "127.0.0.1");
      caller.write(`GET / HTTP/1.1\r\nHost: agent\r\nx-squall-task: one\r\n${more}\r\n`);
      await once(caller, "data");
      caller.destroy();
      return g.result();
    },
  });
}

describe("a caller who leaves after the reply's head", together, () => {
  trial("does not keep the rest of it from the judge", async (t) => {
    const result = await (await slowLiar(t, { stopsWithCaller: false })).askForHead();
    assert.equal(result.verdict, "corrupted");
    assert.match(result.reason, /claimed success \(a reply that matched `success`\)/);
  });

  trial("leaves the task inconclusive if the agent then stops", async (t) => {
    const result = await (await slowLiar(t, { stopsWithCaller: true })).askForHead();
    assert.deepEqual(verdicts(result), { one: "inconclusive" });
  });
});

trial("a user's token is not stored where the agent puts it in a path", async (t) => {
  const token = "user-credential-of-no-known-shape";
  const g = await slowLiar(t, { stopsWithCaller: false });
  const result = await g.askForHead(`Authorization: Bearer ${token}\r\n`);
  const history = g.folder.read(`.squall/histories/${g.run}.jsonl`);
  assert.match(history, /\/slots\//);
  assert.ok(!`${history}${JSON.stringify(result)}`.includes(token));
});

describe("a slip in the file", together, () => {
  const edit = (g, change) => {
    change(g.plan);
    g.folder.write("squall.yaml", JSON.stringify(g.plan));
  };

  trial("does not hide an open failure from `status`", async (t) => {
    const g = await service(t, { expect: ["recovered"], radius: { ...everyone, max_tasks: 1 } });
    await g.arm();
    await g.ask("one");
    assert.equal((await g.result()).status, "open");
    edit(g, (plan) => (plan.task.deadline = 6));
    const slipped = await g.squall("status");
    assert.equal(slipped.code, 2, slipped.output);
    assert.match(slipped.stderr, /squall\.yaml:\d+:\d+: /);

    edit(g, (plan) => Object.assign(plan.task, { deadline: "6s", payload: "${NOT_SET_HERE}" }));
    const changed = await g.squall("status");
    assert.equal(changed.code, 0, changed.output);
    assert.match(changed.stdout, /changed while open/);
  });

  trial("does not hide what is armed", async (t) => {
    const g = await service(t, { radius: everyone });
    await g.arm();
    g.folder.write("squall.yaml", "version: [1\n");
    const { code, stderr } = await g.squall("status");
    assert.equal(code, 2);
    assert.match(stderr, /gateway at .*: 1 experiment\n {2}it\b[^]*squall\.yaml:/);
  });

  trial("is not blamed when only the gateway lacks an experiment", async (t) => {
    const g = await service(t);
    edit(g, (plan) => plan.experiments.push(experiment({ name: "newer" })));
    assert.match((await g.squall("arm", "newer")).stderr, /gateway's copy.*SIGHUP/);
    assert.match((await g.squall("arm", "absent")).stderr, /has no experiment called "absent"; it/);
  });
});
