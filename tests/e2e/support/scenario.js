// One experiment on one agent, from a row of a table.
import assert from "node:assert/strict";
import path from "node:path";
import { describe, it } from "node:test";

import { freePort } from "./ports.js";
import { redis } from "./redis.js";
import { project, root, treated } from "./squall.js";
import { auth, calendar, model, serve } from "./upstreams.js";

/** Tests mostly wait, so a few run at once. */
export const together = { concurrency: 4 };

/** For a task that is meant to hang. Its control must still finish in time on a busy machine. */
export const shortDeadline = "5s";

export const payload = '{"version": 1, "id": "{{task}}", "title": "Design review"}';

/** A sound agent: it validates, retries within a budget, renews its token and writes once. */
export const careful = async ({ validate, retry, ask, call }) => {
  validate();
  await retry(ask);
  await retry(() => call("calendar GET /slots"));
  await retry(() => call("calendar POST /events", { keyed: true }));
};

function taskKeys(shape, port) {
  const http = { url: `http://127.0.0.1:${port}/tasks` };
  const queue = { dependency: "jobs", name: "tasks", type: "list", dead_letter: "tasks-dead" };
  const failure = { output: "gave up|rejected" };
  const popping = { queue, success: { call: "jobs RPUSH results" }, failure };
  return {
    process: {},
    service: { http },
    consuming: { http },
    accepting: { http, success: { output: "booked" }, failure },
    blpop: popping,
    twoSources: popping,
    concurrent: popping,
    brpop: popping,
    blmove: { queue },
    stream: { queue: { ...queue, type: "stream" } },
  }[shape];
}

/**
 * Builds a row's servers and project. A row may give:
 *   shape, agent    a shape of agents/main.js, and a function of agents/kit.js. The function is
 *                   copied as source, so it can use nothing from around it
 *   command, env    another agent.command; agent.env
 *   fault, faults, load, trials, expect, task, queue, services, dependencies, files
 *   redis           options of the server behind `jobs`, which a worker has anyway
 *   backup          a request handler, served as the dependency `backup`
 */
export async function stage(t, row) {
  const { shape = "process", agent = careful, fault, faults, load, trials, expect } = row;
  const port = await freePort();
  const task = {
    payload,
    deadline: "30s",
    settle: "100ms",
    effects: ["calendar POST /events"],
    ...taskKeys(shape, port),
    ...row.task,
  };
  if (row.queue) task.queue = { ...task.queue, ...row.queue };

  const servers = { calendar: await calendar(t), model: await model(t), auth: await auth(t) };
  if (row.backup) servers.backup = await serve(t, row.backup);
  if ((task.queue || row.redis) && !row.dependencies?.jobs)
    servers.jobs = await redis(t, row.redis);
  const protocols = { model: "openai", auth: "oauth", jobs: "redis" };
  const dependencies = Object.entries(servers).map(([name, { url }]) => [
    name,
    { protocol: protocols[name] ?? "http", upstream: url, env: `${name.toUpperCase()}_URL` },
  ]);

  const plan = {
    services: row.services,
    dependencies: { ...Object.fromEntries(dependencies), ...row.dependencies },
    agent: {
      command: row.command ?? [
        process.execPath,
        path.join(root, "tests/e2e/agents/main.js"),
        shape,
      ],
      env: { PORT: `${port}`, ...row.env },
    },
    task,
    experiments: [{ name: "it", question: "Does it hold?", fault, faults, load, trials, expect }],
  };
  const folder = project(t, plan, { "agent.mjs": `export default ${agent};\n`, ...row.files });
  /** What the agent noted of one task. */
  const notes = (id) =>
    (folder.has("notes.jsonl") ? folder.read("notes.jsonl").trim().split("\n") : [])
      .map((line) => JSON.parse(line))
      .filter((note) => note.task === id);
  return { ...servers, plan, project: folder, notes };
}

/**
 * Runs a row and holds the result to it:
 *   verdict         of the experiment
 *   findings, may   ids that must be there, and further errors that may be; any other error fails
 *   never           warnings that must not be there
 *   fired, saw, events   of each treated task: faults fired, the outcomes of the agent's calls, and
 *                   how many events the calendar really holds
 *   says            a pattern in the reason or advice
 *   check           a function of all that this returns
 */
export async function play(t, row) {
  const staged = await stage(t, row);
  await row.before?.(staged);
  const run = await staged.project.run();
  const experiment = run.experiments.it;
  const tasks = treated(experiment);
  const same = (what, got, wanted) =>
    assert.deepEqual(got, wanted, `${what}: ${got}, not ${wanted}\n${run.output}`);

  const { findings = [], may = [], never = [] } = row;
  const ids = experiment.findings.map(({ id }) => id);
  const errors = experiment.findings.filter((x) => x.severity === "error").map(({ id }) => id);
  same("verdict", experiment.verdict, row.verdict);
  same(
    "missing findings",
    findings.filter((id) => !ids.includes(id)),
    [],
  );
  same(
    "false accusations",
    errors.filter((id) => ![...findings, ...may].includes(id)),
    [],
  );
  same(
    "false warnings",
    ids.filter((id) => never.includes(id)),
    [],
  );
  for (const { id, summary, fix } of experiment.findings) assert.ok(summary && fix, id);
  if (row.says) assert.match(`${experiment.reason}\n${experiment.advice}`, row.says);

  const expected = [...(row.expect ?? ["recovered", "degraded"]), "inconclusive"];
  const isOpen = errors.length > 0 || !expected.includes(row.verdict);
  const [status, code] = isOpen
    ? ["open", 1]
    : row.verdict === "inconclusive"
      ? ["inconclusive", 3]
      : ["passed", 0];
  same("status and exit code", [experiment.status, run.code], [status, code]);

  if (row.verdict !== "inconclusive") assert.ok(tasks.length > 0, "no task was treated");
  for (const { id, faults_fired } of tasks) {
    const outcomes = staged.notes(id).flatMap((note) => note.outcome ?? []);
    if ("saw" in row) same("the agent saw", outcomes, row.saw);
    if ("fired" in row) same("faults fired", faults_fired, row.fired);
    if ("events" in row) same("events held", staged.calendar.count("events", id), row.events);
  }

  await assertJudgedAlike(staged.project, run);
  const played = { ...staged, run, experiment, tasks };
  await row.check?.(played);
  return played;
}

async function assertJudgedAlike(folder, run) {
  const again = await folder.squall(["judge", run.json.history, "--json", "-"]);
  assert.equal(again.code, run.code, again.output);
  assert.deepEqual(JSON.parse(again.stdout).experiments, run.json.experiments);
}

/** A test for each row, named by its key. */
export function table(title, rows) {
  describe(title, together, () => {
    for (const [name, row] of Object.entries(rows)) it(name, (t) => play(t, row));
  });
}
