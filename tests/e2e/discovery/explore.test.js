import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { freePort } from "../support/ports.js";
import { nodeWorker } from "../support/queues.js";
import { stage } from "../support/scenario.js";
import { assertFitsSchema, parseOutput } from "../support/schemas.js";
import { binary } from "../support/squall.js";
import { until } from "../support/wait.js";

// A payload with nothing to mutate keeps an exploration short.
const bare = { payload: "", deadline: "5s" };

async function explore(project, args = []) {
  const ended = await project.squall(["explore", "--json", "result.json", ...args]);
  assert.ok(project.has("result.json"), ended.output);
  return { ...ended, ...read(project) };
}

function read(project) {
  const json = parseOutput(project.read("result.json"));
  if (project.has("found.yaml")) assertFitsSchema(project.read("found.yaml"));
  const open = json.experiments.filter(({ status }) => status === "open");
  const cells = json.exploration.grid.flatMap((row) => row.cells.map((x) => ({ ...row, ...x })));
  return { json, open, cells, ...json.exploration };
}

const errorsOf = (experiment) =>
  experiment.findings.filter((x) => x.severity === "error").map(({ id }) => id);

// It has no idempotency key and no timeout.
const unkeyed = async ({ retry, call }) => {
  await retry(() => call("calendar POST /events"));
};

describe("squall explore", { concurrency: 2 }, () => {
  it("finds each bug once, a pair's too, and saves experiments that squall run reproduces", async (t) => {
    const { project, calendar } = await stage(t, { agent: unkeyed, task: bare });
    const run = await explore(project, ["--write", "found.yaml", "--html", "page.html"]);
    const found = (experiments) => experiments.map((x) => [x.name, x.verdict, errorsOf(x)]).sort();
    assert.deepEqual(
      found(run.open),
      [
        ["calendar-post-events-expire-then-auth-post-token-hang", "hung", ["timeout-missing"]],
        ["calendar-post-events-hang", "hung", ["timeout-missing"]],
        ["calendar-post-events-lost-reply", "corrupted", ["duplicate-effect"]],
      ],
      run.output,
    );
    assert.equal(run.code, 1);
    assert.equal(run.stopped_by, "");
    assert.equal(run.cells.find((x) => x.fault === "restart").experiment, "calendar-post-events-lost-reply");
    assert.match(run.open.find((x) => x.name === "calendar-post-events-hang").definition, /count: 1/, "shrunk");
    assert.ok(run.cells.some((x) => x.state === "skipped"));

    const announced = Number(/may cause up to (\d+) real writes/.exec(run.stderr)[1]);
    assert.equal(run.writes, calendar.records.size);
    assert.ok(run.writes <= announced);

    const wait = run.json.timeout_map.dependencies.find((x) => x.dependency === "calendar");
    assert.deepEqual([wait.attempts, wait.timeout_at_least], [3, true]);
    for (const text of [run.stdout, project.read("page.html")])
      assert.match(text, /A wait of at least .* at calendar.* cannot fit in the task.{1,6}s 5 s/);

    const again = await project.run(["-f", "found.yaml"]);
    assert.deepEqual(found(again.json.experiments), found(run.open), again.output);
    const judged = await project.squall(["judge", run.json.history, "--json", "-"]);
    assert.deepEqual(found(JSON.parse(judged.stdout).experiments), found(run.json.experiments));
  });

  it("accuses a sound agent of nothing, and measures its timeout", async (t) => {
    const agent = async ({ call, sleep }) => {
      const book = () => call("calendar POST /events", { keyed: true, timeout: 1500 });
      await book().catch(async (error) => {
        await (error.status === 401 ? call("auth POST /token", { timeout: 1500 }) : sleep(50));
        await book();
      });
    };
    const { project } = await stage(t, { agent, task: { payload: "" } });
    const run = await explore(project, ["--write", "found.yaml"]);
    assert.deepEqual([run.code, run.open, run.stopped_by], [0, [], ""], run.output);
    assert.ok(!project.has("found.yaml"));
    assert.ok(run.jobs > 1);
    assert.ok(run.cells.some((x) => x.call === "auth POST /token" && x.under.startsWith("expire")));

    const { dependencies, contradictions } = run.json.timeout_map;
    const wait = dependencies.find((x) => x.dependency === "calendar");
    assert.deepEqual([wait.attempts, wait.timeout_at_least], [2, false]);
    assert.ok(wait.timeout_ms > 500 && wait.timeout_ms < 5000, `${wait.timeout_ms} ms`);
    assert.deepEqual(contradictions, []);
  });

  // A service on a fixed port, which writes twice if a reply is lost.
  const service = {
    shape: "service",
    task: { payload: "" },
    agent: async ({ retry, call }) => void (await retry(() => call("calendar POST /events", { timeout: 3000 }))),
  };
  async function jobsOf(project) {
    const { open, jobs, output } = await explore(project, ["--jobs", "2"]);
    assert.ok(open.flatMap(errorsOf).includes("duplicate-effect"), output);
    return jobs;
  }

  for (const [capture, jobs] of [[true, 2], [false, 1]])
    it(`runs ${jobs} of a service at once where capture is ${capture}`, async (t) => {
      const { project, plan } = await stage(t, service);
      project.plan({ ...plan, agent: { ...plan.agent, capture } });
      assert.equal(await jobsOf(project), jobs);
    });

  for (const [keeps, jobs, code] of [["nothing", 2, ""], ["a file", 1, 'require("fs").openSync("data", "a");']])
    it(`runs ${jobs} at once where the file's own service keeps ${keeps} open`, async (t) => {
      const { project, plan } = await stage(t, service);
      const port = await freePort();
      const store = `${code} require("http").createServer((_, reply) => reply.end("{}")).listen(${port}, "127.0.0.1")`;
      const services = [{ command: [process.execPath, "-e", store], ready: port }];
      const calendar = { ...plan.dependencies.calendar, upstream: `http://127.0.0.1:${port}` };
      project.plan({ ...plan, services, dependencies: { calendar } });
      assert.equal(await jobsOf(project), jobs);
    });

  it("keeps what it found when it is interrupted", async (t) => {
    const { project } = await stage(t, { agent: unkeyed, task: { ...bare, deadline: "2m" } });
    const outputs = ["--json", "result.json", "--write", "found.yaml"];
    const { child, ended } = project.start(["explore", "--jobs", "1", "--real-time", ...outputs]);
    let steps = "";
    child.stderr.on("data", (text) => (steps += text));
    await until("it waits out a hang", () => steps.includes("events-hang"));
    child.kill("SIGINT");
    const { code, stdout } = await ended;
    assert.equal(code, 130);
    assert.match(stdout, /Stopped early: interrupted/);
    const { open, cells } = read(project);
    assert.deepEqual(open.map(errorsOf), [["duplicate-effect"]]);
    assert.equal(cells.find((x) => x.fault === "hang").state, "untried");
    assert.match(project.read("found.yaml"), /mode: lost-reply/);
  });

  it("corrupts a job past its producer, as the control has shown it must", async (t) => {
    const { project } = await stage(t, {
      command: nodeWorker("bullmq"),
      env: { QUEUE: "tasks", OPTIONS: "{}" },
      queue: { dependency: "jobs", name: "tasks", enqueue: nodeWorker("bullmq-enqueue") },
      task: { effects: [], deadline: "10s" },
      agent: async ({ validate, call }) => {
        validate();
        await call("calendar GET /slots", { timeout: 1500 });
      },
    });
    const { child, ended } = project.start(["explore", "--json", "result.json"]);
    let steps = "";
    const tried = new Promise((resolve) =>
      child.stderr.on("data", (text) => /truncated-json\n… /.test((steps += text)) && resolve()),
    );
    await Promise.race([tried, ended]);
    child.kill("SIGINT");
    const { output } = await ended;
    const { verdict, note } = read(project).cells.find((x) => x.fault === "truncated-json");
    assert.equal(verdict, "recovered", `${note}\n${output}`);
  });

  it("keeps to its budget, even inside a trial", async (t) => {
    const agent = ({ sleep }) => sleep(600_000);
    const { project } = await stage(t, { agent, task: { deadline: "10m" } });
    const run = await explore(project, ["--budget", "1s"]);
    assert.deepEqual([run.code, run.stopped_by], [3, "the budget of 1 s was spent"]);
  });

  it("starts no trial past --max-writes", async (t) => {
    const { project, calendar } = await stage(t, { agent: unkeyed, task: bare });
    const run = await explore(project, ["--max-writes", "2", "--jobs", "1"]);
    assert.match(run.stopped_by, /2 real writes/);
    assert.deepEqual([run.code, calendar.records.size], [3, 2]);
  });

  it("does not exit with 0 while cases are untried", async (t) => {
    const once = ({ call }) => call("calendar POST /events");
    const { project } = await stage(t, { agent: once, task: bare });
    const run = await explore(project, ["--max-writes", "5", "--jobs", "1", "--junit", "junit.xml"]);
    const states = new Set(run.cells.map(({ state }) => state));
    assert.ok(states.has("passed") && states.has("untried"), run.output);
    assert.ok(!states.has("failed") && !states.has("inconclusive"), run.output);
    assert.equal(run.code, 3);
    assert.match(run.stdout, /\d+ cases left untried/);
    assert.match(project.read("junit.xml"), /errors="1"/);
  });

  const unfit = {
    "fails with no fault": ({ call }) => call("calendar POST /events?status=500"),
    "made no call that squall can see": () => {},
    "does not behave the same on every run": async ({ call }) => {
      (await import("node:fs")).writeFileSync("lock", "", { flag: "wx" });
      await call("calendar GET /slots");
    },
    "behaves differently on every run": async ({ call }) => {
      const fs = await import("node:fs");
      fs.appendFileSync("runs", "a");
      await call(`calendar GET /${fs.readFileSync("runs")}`);
    },
  };
  for (const [words, agent] of Object.entries(unfit))
    it(`says that the agent ${words}`, async (t) => {
      const { project } = await stage(t, { agent, task: { effects: [] } });
      const run = await explore(project, ["--jobs", "1"]);
      assert.ok(run.stopped_by.includes(`the agent ${words}`), run.output);
      assert.ok(run.stdout.includes(words));
      assert.deepEqual([run.code, run.open, run.cells], [3, [], []]);
    });

  // Nothing is allowed to run, so the upstream is only ever named.
  it("asks before it uses an upstream that is not local", async (t) => {
    const far = { protocol: "http", upstream: "http://far.invalid", env: "FAR_URL" };
    const agent = ({ note }) => note({});
    const { project } = await stage(t, { agent, dependencies: { far } });
    const refused = await project.squall(["explore"]);
    assert.equal(refused.code, 2);
    assert.match(refused.stderr, /not local: far \(http:\/\/far.invalid\).*--yes/);

    const line = `echo n | script -qec '"$SQUALL" explore' /dev/null`;
    const asked = await project.squall(["-c", line], { program: "sh", env: { SQUALL: binary } });
    assert.match(asked.stdout, /real writes[^]*far.invalid[^]*\[y\/N\][^]*nothing was run/);
    assert.ok(!project.has("notes.jsonl"));
  });

  it("refuses bad flags before it runs anything", async (t) => {
    const { project } = await stage(t, { files: { "notes.txt": "Dear diary,\n" } });
    for (const [args, complaint] of [
      [["--budget", "soon"], /--budget takes a duration/],
      [["--jobs", "0"], /--jobs takes a whole number/],
      [["--write", "notes.txt"], /overwrites nothing/],
      [["--write", "out", "--json", "out"], /would write over/],
    ]) {
      const { code, stderr } = await project.squall(["explore", ...args]);
      assert.equal(code, 2, stderr);
      assert.match(stderr, complaint);
    }
    assert.equal(project.read("notes.txt"), "Dear diary,\n");
    assert.ok(!project.has("notes.jsonl"));
  });
});
