// Fix or accept, through the real binary: the ledger, acceptances, and what CI sees of them.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { freePort } from "../support/ports.js";
import { parseOutput } from "../support/schemas.js";
import { binary, project, root, treated } from "../support/squall.js";
import { calendar } from "../support/upstreams.js";

const acceptedFile = "squall.accepted.yaml";
const ledgerFile = ".squall/ledger.db";
const fixtures = path.join(root, "tests/fixtures/format-1");
const recipe = path.join(root, "docs/ci/github-actions.yml");

const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);

function assertExit(ended, code, pattern = /(?:)/) {
  assert.equal(ended.code, code, ended.output);
  assert.match(ended.output, pattern);
}

function accept(here, name, flags = {}) {
  const all = { by: "platform-team", reason: "Being replaced", until: inDays(60), ...flags };
  return here.squall(["accept", name, ...Object.entries(all).flatMap(([k, v]) => [`--${k}`, v])]);
}

async function standing(here, name) {
  const { stdout, stderr, code } = await here.squall(["status", "--json", "-"]);
  assert.notEqual(code, 2, stderr);
  const { experiments } = parseOutput(stdout, "standings");
  return { ...experiments.find((x) => x.name === name), table: stderr, code };
}

const lapse = (here) =>
  here.write(acceptedFile, here.read(acceptedFile).replace(/until: .*/, `until: ${inDays(-1)}`));

async function commit(here) {
  const git = async (...args) => {
    const ended = await here.squall(args, { program: "git" });
    assertExit(ended, 0);
    return ended.stdout.trim();
  };
  const author = ["-c", "user.name=platform-team", "-c", "user.email=platform@example.com"];
  await git("init");
  await git("add", "squall.yaml", "*.js");
  await git(...author, "-c", "commit.gpgsign=false", "commit", "--no-verify", "-m", "A change");
  return git("rev-parse", "HEAD");
}

// The fixture's agent, which crashes when the calendar is down unless it is told to be careful.
async function booking(t) {
  const files = ["squall.yaml", "agent.sh"].map((name) => [
    name,
    fs.readFileSync(path.join(fixtures, name), "utf8"),
  ]);
  const here = project(t, undefined, Object.fromEntries(files));
  const env = { CALENDAR_URL: (await calendar(t)).url };
  return {
    ...here,
    env,
    async book(args = [], more = {}) {
      const ended = await here.run(args, { env: { ...env, ...more } });
      return { ...ended, ...ended.experiments["calendar-down"] };
    },
  };
}

const careful = { CAREFUL: "always" };

test("the scheduler goes open, accepted, lapsed, fixed", async (t) => {
  const example = path.join(root, "examples/scheduler");
  const here = project(t);
  const filter = (from) => !/node_modules|\.squall|accepted/.test(path.relative(example, from));
  fs.cpSync(example, here.folder, { recursive: true, filter });
  fs.symlinkSync(path.join(example, "node_modules"), here.path("node_modules"));
  const env = { SQUALL_USER: "release-team" };
  for (const name of ["REDIS", "MODEL", "CALENDAR", "AUTH"]) {
    env[`${name}_PORT`] = `${await freePort()}`;
  }
  const name = "token-expires";
  const run = async (code, status) => {
    const ended = await here.run([name], { env });
    assertExit(ended, code);
    assert.equal(ended.experiments[name].status, status, ended.output);
    return { ...ended.json, ...ended.experiments[name] };
  };

  const broken = await commit(here);
  const open = await run(1, "open");
  assert.equal(open.by, "release-team");
  assert.equal(open.commit, broken);
  assert.equal((await standing(here, "slow-model")).status, null);

  assertExit(await accept(here, name), 0);
  const { table, code } = await standing(here, name);
  assert.equal(code, 0);
  assert.match(table, /token-expires +\w+ +accepted .* platform-team +\d{4}-.*The token expires/);
  assert.equal((await run(0, "accepted")).acceptance.by, "platform-team");

  lapse(here);
  assert.match((await standing(here, name)).table, /token-expires +\w+ +open .*\(lapsed\)/);
  const lapsed = await run(1, "open");
  assert.match(lapsed.notes.join(), /lapsed/);

  here.write("naive.js", here.read("hardened.js"));
  const repaired = await commit(here);
  const fixed = await run(0, "fixed");
  assert.equal(fixed.seed, open.seed);
  assert.equal(fixed.commit, repaired);
  assert.deepEqual(fixed.fixes, { run: lapsed.run, commit: broken });
  assert.match(fixed.notes.join(), /no longer needed/);

  assertExit(await here.squall(["judge", fixed.history, "--json", "again.json"]), 0);
  assert.deepEqual(JSON.parse(here.read("again.json")), JSON.parse(here.read("result.json")));
});

test("a weakened draft is not fixed, and changing it back reopens it", async (t) => {
  const here = await booking(t);
  const strict = here.read("squall.yaml");
  const open = await here.book();
  assertExit(open, 1);

  here.plan(strict.replace("target: calendar", "target: calendar, count: 1"));
  assertExit(await accept(here, "calendar-down"), 2, /changed since it failed/);
  assertExit(await here.squall(["status"]), 0, /1 not run \(1 changed while open\)/);
  const weakened = await here.book();
  assertExit(weakened, 0, /changed while open/);
  assert.equal(weakened.status, "passed");
  assert.equal((await standing(here, "calendar-down")).changed_while_open.run, open.json.run);

  here.plan(strict);
  assert.equal((await standing(here, "calendar-down")).status, "open");
  assert.equal((await here.book([], careful)).status, "fixed");
});

test("only the failing seed, with extra trials if it was intermittent, earns fixed", async (t) => {
  const here = await booking(t);
  here.plan(`${here.read("squall.yaml")}    trials: 2\n`);
  assert.equal((await here.book(["--seed", "7"], { CAREFUL: "after-one-crash" })).status, "open");

  const elsewhere = await here.book(["--seed", "8"], careful);
  assertExit(elsewhere, 1, /Not fixed yet/);
  assert.deepEqual([elsewhere.status, elsewhere.held_open.status], ["open", "passed"]);
  assert.equal((await standing(here, "calendar-down")).code, 1);

  const replay = await here.book([], careful);
  assert.deepEqual([replay.status, replay.seed, treated(replay).length], ["fixed", 7, 5]);
});

test("accept refuses what it should, and keeps what people typed", async (t) => {
  const here = await booking(t);
  assertExit(await accept(here, "calendar-down"), 2, /nothing open/);
  await here.book([], careful);
  assertExit(await accept(here, "calendar-down"), 2, /nothing open.*passed/);
  await here.book();
  assertExit(await accept(here, "calender-down"), 2, /did you mean "calendar-down"/);
  assertExit(await accept(here, "calendar-down", { until: inDays(-1) }), 2, /in the past/);
  assertExit(await accept(here, "calendar-down", { until: "01/02/2097" }), 2, /YYYY-MM-DD/);
  assertExit(await accept(here, "calendar-down", { reason: " " }), 2, /--reason is empty/);
  assertExit(await accept(here, "calendar-down", { by: "" }), 2, /--by/);
  assert.ok(!here.has(acceptedFile));

  const typed = "# Ask in the platform channel first.\r\nversion: 1   # keep";
  here.write(acceptedFile, typed);
  const reason = '"no": #1\nuntil: 2099-01-01 \x1b[2J';
  assertExit(await accept(here, "calendar-down", { reason, until: inDays(3) }), 0);
  assert.ok(here.read(acceptedFile).startsWith(typed));
  const { acceptance, table } = await standing(here, "calendar-down");
  assert.equal(acceptance.reason, reason.replace("\x1b", "\\x1b"));
  assert.match(table, /lapses soon/);
  assert.ok(!table.includes("\x1b"));
});

test("the CI recipe passes actionlint, and runs from the acceptance file alone", async (t) => {
  const here = await booking(t);
  assertExit(await here.squall([recipe], { program: "actionlint" }), 0);
  await here.book(["--seed", "7"]);
  assertExit(await accept(here, "calendar-down"), 0);

  const [line] = fs.readFileSync(recipe, "utf8").match(/squall run (.*\\\n)*.*/);
  const env = { ...here.env, PATH: `${path.dirname(binary)}:${process.env.PATH}` };
  const build = () => {
    fs.rmSync(here.path(".squall"), { recursive: true });
    return here.squall(["-c", line], { program: "sh", env: { ...env, GITHUB_ACTOR: "ci-team" } });
  };
  assertExit(await build(), 0);
  assert.match(here.read("squall-reports/summary.md"), /accepted/i);
  assert.doesNotMatch(here.read("squall-reports/junit.xml"), /<failure/);
  const { last_run } = await standing(here, "calendar-down");
  assert.deepEqual([last_run.by, last_run.seed], ["ci-team", 7]);

  lapse(here);
  assertExit(await build(), 1, /lapsed/);
  assert.match(here.read("squall-reports/junit.xml"), /<failure/);
});

test("a full disk gives a clear error, and the verdict is still printed", async (t) => {
  const here = await booking(t);
  const full = ["--junit", "/dev/full", "--markdown", "summary.md"];
  const passing = await here.book(full, careful);
  assertExit(passing, 3, /cannot write \/dev\/full: the disk is full/);
  assert.match(passing.stdout, /degraded/);
  assert.ok(here.has("summary.md"));

  // With this limit every write to a file fails: the history's, the ledger's and the report's.
  const noRoom = ["-c", 'trap "" XFSZ; ulimit -f 0; exec "$0" run --markdown summary.md', binary];
  const summary = here.read("summary.md");
  const failing = await here.squall(noRoom, { program: "sh", env: here.env });
  assertExit(failing, 1, /not on record/);
  assert.match(failing.stdout, /lost/);
  assert.equal(here.read("summary.md"), summary);
  assert.equal((await standing(here, "calendar-down")).status, "passed");
});

test("a run that meets a locked ledger is not lost", async (t) => {
  const here = await booking(t);
  await here.book([], careful);
  const holder = spawn("sqlite3", [here.path(ledgerFile)]);
  t.after(() => holder.kill("SIGKILL"));
  holder.stdin.write("BEGIN IMMEDIATE; SELECT 'held';\n");
  await once(holder.stdout, "data");
  const locked = await here.book();
  assertExit(locked, 1, /is locked.*is safe in/);
  holder.stdin.end();
  await once(holder, "close");
  assert.equal((await here.book([], careful)).fixes.run, locked.json.run);
});

test("bad outputs and a newer ledger are refused before anything runs", async (t) => {
  const here = await booking(t);
  const run = (...args) => here.squall(["run", ...args], { env: here.env });
  assertExit(await run("--json", "agent.sh/result.json"), 2, /cannot write/);
  assertExit(await run("--json", "-", "--junit", "/dev/stdout"), 2, /path of its own/);
  assertExit(await run("--html", "./squall.yaml"), 2, /over the experiment file/);

  here.write(ledgerFile, "");
  await here.squall([ledgerFile, "PRAGMA user_version = 99"], { program: "sqlite3" });
  const before = fs.readFileSync(here.path(ledgerFile));
  assertExit(await run(), 2, /newer release/);
  assertExit(await here.squall(["status"]), 2, /newer release/);
  assertExit(await accept(here, "calendar-down"), 2, /newer release/);
  assert.deepEqual(fs.readFileSync(here.path(ledgerFile)), before);
  assert.ok(!here.has(".squall/histories"));
});

test("pruning removes old histories and keeps their findings", async (t) => {
  const here = await booking(t);
  const { history } = (await here.book()).json;
  assertExit(await here.squall(["prune", "--older-than", "90"]), 2, /such as 90d/);
  assertExit(await here.squall(["prune", "--older-than", "90d"]), 0, /Removed 0/);
  fs.utimesSync(here.path(history), new Date(inDays(-91)), new Date(inDays(-91)));
  assertExit(await here.squall(["prune", "--older-than", "90d"]), 0, /Removed 1/);
  assert.ok(!here.has(history));
  assert.ok((await standing(here, "calendar-down")).failures[0].findings.includes("crashed"));
});

test("a ledger, a history and an acceptance file of format 1 still open", async (t) => {
  const here = await booking(t);
  const copy = (name, to = name) => here.write(to, fs.readFileSync(path.join(fixtures, name)));
  const judge = async () => {
    const history = path.join(fixtures, "history.jsonl");
    const { stdout, stderr } = await here.squall(["judge", history, "--json", "-"]);
    assert.ok(stdout, stderr);
    const { verdict, status } = JSON.parse(stdout).experiments[0];
    return [verdict, status];
  };
  assert.deepEqual(await judge(), ["lost", "open"]);
  copy(acceptedFile);
  assert.deepEqual(await judge(), ["lost", "accepted"]);

  copy("ledger.db", ledgerFile);
  assert.deepEqual(await judge(), ["lost", "open"]);
  const { status, failing_run } = await standing(here, "calendar-down");
  assert.deepEqual([status, failing_run.by, failing_run.seed], ["accepted", "platform-team", 7]);
  assertExit(await here.squall(["report", "--out", "site"]), 0);
  assert.equal((await here.book([], careful)).fixes.run, failing_run.run);
});
