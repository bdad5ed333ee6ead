// What squall leaves behind: no process, no canary, no secret.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { accepts, freePort } from "../support/ports.js";
import { isRunning, peakMemory } from "../support/processes.js";
import { play, shortDeadline, stage, table, together } from "../support/scenario.js";
import { serve } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const outage = (keys) => ({ kind: "outage", target: "calendar", ...keys });

// A shell that ignores SIGTERM, with a plain child and an orphan in a session of its own.
const family = `trap '' TERM INT HUP
echo $$ >> pids
sleep 120 >/dev/null 2>&1 & echo $! >> pids
(setsid sleep 120 >/dev/null 2>&1 & echo $! >> pids)
`;
const pidsOf = (folder) => folder.read("pids").trim().split("\n").map(Number);

async function stageFamily(t, mode) {
  const listen = await freePort();
  const { url } = await serve(t, (_, response) => response.end());
  const staged = await stage(t, {
    services: [{ command: ["sh", "-c", ". ./family.sh; touch served; wait"] }],
    dependencies: {
      calendar: { protocol: "http", upstream: url, env: "URL", listen: `127.0.0.1:${listen}` },
    },
    command: ["sh", "agent.sh"],
    task: { aftermath: false },
    files: {
      "family.sh": family,
      "agent.sh": `. ./family.sh
until [ -e served ]; do sleep 0.05; done
[ -e controlled ] && touch treating
touch controlled
curl --silent --show-error --data x "$URL/events"`,
    },
    fault: outage({ mode }),
  });
  return { folder: staged.project, listen };
}

describe("no child outlives", together, () => {
  it("a run", async (t) => {
    const { folder } = await stageFamily(t, "reset");
    assert.equal((await folder.run()).experiments.it.verdict, "degraded");
    assert.equal(pidsOf(folder).length, 9);
    assert.deepEqual(pidsOf(folder).filter(isRunning), []);
  });

  for (const signal of ["SIGINT", "SIGTERM", "SIGKILL"]) {
    it(signal, async (t) => {
      const { folder, listen } = await stageFamily(t, "hang");
      const { child, ended } = folder.start(["run"]);
      await until("the fault is in place", () => folder.has("treating"));
      assert.ok(pidsOf(folder).filter(isRunning).length >= 6);
      child.kill(signal);
      const { code, output } = await ended;
      if (signal === "SIGKILL")
        await until("all have ended", () => !pidsOf(folder).some(isRunning));
      else assert.equal(code, 130, output);
      assert.deepEqual(pidsOf(folder).filter(isRunning), []);
      assert.equal(await accepts(listen), false);
    });
  }
});

describe("an agent that floods its output", together, () => {
  const floods = {
    "with lines": "yes 'warning: more of the same'",
    "with one line": "cat /dev/zero",
  };
  for (const [name, flood] of Object.entries(floods)) {
    it(`${name} leaves memory and the history bounded`, async (t) => {
      const { project } = await stage(t, {
        command: `curl --silent --data x "$CALENDAR_URL/events" && exit
          timeout 4 ${flood} >&2 & timeout 4 ${flood}
          touch flooded; until [ -e measured ]; do sleep 0.05; done; exit 1`,
        fault: outage(),
      });
      // ASan would otherwise keep 256 MiB of freed memory.
      const env = { ASAN_OPTIONS: "quarantine_size_mb=8" };
      const { child, ended } = project.start(["run", "--json", "result.json"], { env });
      await until("the flood is over", () => project.has("flooded"));
      const peak = peakMemory(child.pid);
      project.write("measured", "");
      const { output } = await ended;
      const { history, experiments } = JSON.parse(project.read("result.json"));
      assert.ok(peak < 200, `${peak} MiB`);
      assert.equal(experiments[0].verdict, "degraded", output);
      for (const text of [output, project.read(history)]) assert.ok(text.length < 200_000);
    });
  }
});

const truncated = { kind: "corrupt", target: "task", mutations: ["truncated-json"] };
const entries = async (client, key) => (await client.xrange(key, "-", "+")).map(([, [, x]]) => x);

table("squall removes its canaries from Redis, and nothing else", {
  "a dead letter on a list": {
    shape: "blmove",
    before: ({ jobs }) =>
      jobs.client.multi().rpush("tasks-dead", "theirs", "").rpush("taken", "theirs").exec(),
    fault: { ...truncated, mutations: ["truncated-json", "empty"] },
    verdict: "recovered",
    async check({ jobs: { client } }) {
      assert.deepEqual(await client.lrange("tasks-dead", 0, -1), ["theirs", ""]);
      assert.deepEqual(await client.lrange("taken", 0, -1), ["theirs"]);
    },
  },
  "a task still held, and one never taken": {
    shape: "blmove",
    before: ({ jobs }) => jobs.client.rpush("taken", "theirs"),
    task: { deadline: shortDeadline },
    fault: outage({ mode: "hang" }),
    verdict: "hung",
    findings: ["timeout-missing", "worker-pinned"],
    async check({ jobs: { client } }) {
      assert.deepEqual(await client.keys("*"), ["taken"]);
      assert.deepEqual(await client.lrange("taken", 0, -1), ["theirs"]);
    },
  },
  "a stream's entries, pending and dead": {
    shape: "stream",
    before: ({ jobs }) =>
      jobs.client
        .multi()
        .xadd("tasks", "*", "a", "old")
        .xadd("tasks-dead", "*", "a", "theirs")
        .exec(),
    task: { deadline: shortDeadline },
    agent: async ({ validate, call, text }) => {
      if (text === "") await new Promise(() => {});
      validate();
      await call("calendar POST /events");
    },
    fault: { ...truncated, mutations: ["truncated-json", "empty"] },
    verdict: "hung",
    findings: ["worker-pinned"],
    async check({ jobs: { client } }) {
      assert.deepEqual(await entries(client, "tasks"), ["old"]);
      assert.deepEqual(await entries(client, "tasks-dead"), ["theirs"]);
      assert.equal((await client.xpending("tasks", "workers"))[0], 0);
    },
  },
});

describe("a list's canaries", together, () => {
  for (const [shape, verb] of [
    ["blpop", "RPUSH"],
    ["brpop", "LPUSH"],
  ]) {
    it(`queue up behind the others, by ${verb} for a ${shape} worker`, async (t) => {
      const pushes = [];
      await play(t, {
        shape,
        async before({ jobs }) {
          const monitor = await jobs.client.monitor();
          monitor.on("monitor", (_, [name, key]) => {
            if (key === "tasks" && /push/i.test(name)) pushes.push(name.toUpperCase());
          });
          monitor.on("error", () => {});
          t.after(() => monitor.disconnect());
        },
        fault: outage({ count: 1 }),
        verdict: "recovered",
      });
      assert.deepEqual(pushes, Array(4).fill(verb));
    });
  }

  it("are removed after Ctrl-C too", async (t) => {
    const { project, jobs } = await stage(t, { shape: "blmove", fault: outage({ mode: "hang" }) });
    const { child, ended } = project.start(["run"]);
    const modelCalls = () =>
      project.has("notes.jsonl") && project.read("notes.jsonl").match(/model/g);
    await until("the treated task is under way", () => modelCalls()?.length >= 3);
    child.kill("SIGINT");
    assert.equal((await ended).code, 130);
    assert.deepEqual(await jobs.client.keys("*"), []);
  });
});

function filesUnder(folder) {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(name) : [name];
  });
}

it("no secret, body or prompt is in anything that squall wrote", async (t) => {
  const { project, auth, jobs } = await stage(t, {
    shape: "blpop",
    redis: { password: "planted-redis-password" },
    env: { MODEL_API_KEY: "${KEY}", CLIENT_SECRET: "planted-in-the-file" },
    agent: async ({ call, refresh, note }) => {
      const { MODEL_API_KEY, CLIENT_SECRET, JOBS_URL } = process.env;
      const headers = { "x-api-key": "planted-header-key", cookie: "session=planted-cookie" };
      await refresh();
      const body = "grant_type=client_credentials&client_secret=planted-form-secret";
      const { access_token } = (await call("auth POST /token", { body })).json();
      await call("model POST /chat/completions", {
        headers: { authorization: `Bearer ${MODEL_API_KEY}` },
        body: '{"messages": [{"role": "user", "content": "planted-prompt"}]}',
      });
      await call("calendar GET /slots?access_token=planted-query-token", { headers });
      await call("calendar POST /events", { body: '{"title": "planted-body"}' }).catch(() => {
        const leaked = [MODEL_API_KEY, CLIENT_SECRET, JOBS_URL, access_token, headers["x-api-key"]];
        note({ leaked });
        throw new Error(`with ${leaked.join(" ")} as evidence`);
      });
    },
    fault: outage({ target: "calendar POST" }),
    expect: ["recovered"],
  });
  const env = { KEY: "planted-environment-key" };
  const run = await project.run(["--junit", ".squall/junit.xml", "--html", ".squall/page.html"], {
    env,
  });
  assert.equal(run.experiments.it.verdict, "degraded", run.output);
  assert.match(JSON.stringify(run.json), /as evidence/);
  assert.match(project.read("notes.jsonl"), /planted-environment-key/);
  assert.equal(await jobs.client.llen("tasks"), 0);

  const written = {
    run: run.output,
    json: project.read("result.json"),
    check: (await project.squall(["check"], { env })).output,
  };
  for (const file of filesUnder(project.path(".squall"))) written[file] = project.read(file);
  const secret = new RegExp(`planted-[a-z-]+|refresh-token-90d2c7|${auth.issued.join("|")}`, "g");
  for (const [name, text] of Object.entries(written))
    assert.deepEqual(text.match(secret), null, name);
});
