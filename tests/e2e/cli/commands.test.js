import assert from "node:assert/strict";
import path from "node:path";
import { describe, it } from "node:test";

import { stage, together } from "../support/scenario.js";
import { binary, project } from "../support/squall.js";

const fault = { kind: "outage", target: "calendar" };
const escape = "\x1b";

/** Three experiments: one that passes, one that is open, one that is inconclusive. */
async function stageThree(t) {
  const { project: folder, plan } = await stage(t, {});
  const experiments = [
    { name: "passes", fault },
    { name: "open", fault, expect: ["recovered"] },
    { name: "idle", fault: { ...fault, after: 9 } },
  ].map((experiment) => ({ question: `What of ${experiment.name}?`, ...experiment }));
  folder.plan({ ...plan, experiments });
  return folder;
}

describe("the commands", together, () => {
  it("a slip on the command line, or in the agent's, gets its cure", async (t) => {
    const { project: folder, plan } = await stage(t, { fault });
    folder.plan({ ...plan, agent: { command: ["node agent.js"] } });
    for (const [args, exit, cure] of [
      [["run", "squall.yaml"], 2, /named with -f/],
      [["init", "-f", "new.yaml", "--", "MODE=test", "node"], 2, /set it before `squall init`/],
      [["run"], 3, /needs a comma after each word/],
    ]) {
      const { code, stdout, stderr } = await folder.squall(args);
      assert.match(stdout + stderr, cure);
      assert.equal(code, exit);
    }
  });

  it("--help has examples, and --version a number", async (t) => {
    const folder = project(t);
    for (const command of ["run", "check", "judge", "init"]) {
      const { code, stdout } = await folder.squall([command, "--help"]);
      assert.equal(code, 0);
      assert.match(stdout, new RegExp(`Examples?:[^]*squall ${command}`));
    }
    assert.match((await folder.squall(["--version"])).stdout, /\d+\.\d+\.\d+/);
  });

  it("init writes a file that check accepts, and never overwrites one", async (t) => {
    const folder = project(t);
    assert.equal((await folder.squall(["init"])).code, 0);
    const checked = await folder.squall(["check"]);
    assert.equal(checked.code, 0, checked.output);
    folder.plan("# mine");
    assert.equal((await folder.squall(["init"])).code, 2);
    assert.equal(folder.read("squall.yaml"), "# mine");
  });

  it("check says what each experiment may touch, and touches nothing", async (t) => {
    const { project: folder, calendar } = await stage(t, { fault, command: "touch started" });
    const { code, stdout } = await folder.squall(["check"]);
    assert.equal(code, 0);
    assert.match(stdout, /\bit\b[^]*calendar/);
    assert.deepEqual([folder.has("started"), calendar.sockets.length], [false, 0]);
  });

  it("check and run remark on a slip that is valid, and go on", async (t) => {
    const { project: folder } = await stage(t, { fault, task: { payload: "{{ task_id }}" } });
    const checked = await folder.squall(["check"]);
    assert.equal(checked.code, 0);
    for (const { stderr } of [checked, await folder.squall(["run"])])
      assert.match(stderr, /^note: \{\{ task_id \}\} in the payload is passed on as it is\./m);
  });

  it("run takes names, and open outranks inconclusive in its exit code", async (t) => {
    const folder = await stageThree(t);
    for (const [names, code] of [
      [["passes"], 0],
      [["passes", "idle"], 3],
      [[], 1],
    ]) {
      const run = await folder.run(names);
      const ran = names.length > 0 ? names : ["passes", "open", "idle"];
      assert.deepEqual([Object.keys(run.experiments), run.code], [ran, code]);
    }
  });

  it("run prints the question, the verdict, folded evidence and the next command", async (t) => {
    const { stdout } = await (await stageThree(t)).squall(["run", "open"]);
    for (const part of [
      /What of open\?/,
      /degraded/i,
      /3 × .*GET \/slots → reset/,
      /squall run open/,
    ])
      assert.match(stdout, part);
  });

  it("run works from another folder, and --json - is all of standard output", async (t) => {
    const folder = await stageThree(t);
    const elsewhere = project(t);
    const args = ["run", "passes", "-f", folder.path("squall.yaml"), "--json", "-"];
    const { code, stdout } = await elsewhere.squall(args);
    const { version, run, history, experiments } = JSON.parse(stdout);
    assert.deepEqual([code, version, typeof run], [0, 1, "string"]);
    assert.ok(experiments[0].fingerprint);
    assert.ok(path.resolve(elsewhere.folder, history).startsWith(folder.path(".squall")));
    assert.ok(!elsewhere.has(".squall"));
  });

  it("judge needs only the history, and one that was cut short is no pass", async (t) => {
    const folder = await stageThree(t);
    const run = await folder.run(["passes"]);
    const lines = folder.read(run.json.history).trim().split("\n");
    const elsewhere = project(t, undefined, {
      whole: `${lines.join("\n")}\n`,
      cut: `${lines.slice(0, -4).join("\n")}\n`,
    });
    for (const [name, verdict, code] of [
      ["whole", "degraded", 0],
      ["cut", "inconclusive", 3],
    ]) {
      const ended = await elsewhere.squall(["judge", name, "--json", "-"]);
      assert.equal(ended.code, code, ended.output);
      assert.equal(JSON.parse(ended.stdout).experiments[0].verdict, verdict);
    }
  });

  it("colour is for a terminal, unless NO_COLOR is set", async (t) => {
    const folder = await stageThree(t);
    const onTerminal = (env) =>
      folder.squall(["--quiet", "--return", "--command", '"$SQUALL" run passes', "/dev/null"], {
        program: "script",
        env: { SQUALL: binary, TERM: "xterm", ...env },
      });
    const colour = new RegExp(`${escape}\\[[\\d;]*m`);
    assert.match((await onTerminal()).stdout, colour);
    const plain = await onTerminal({ NO_COLOR: "1" });
    assert.equal(plain.code, 0, plain.output);
    assert.doesNotMatch(plain.stdout, colour);
    const piped = await folder.squall(["run", "passes"], { env: { TERM: "xterm" } });
    assert.ok(!piped.output.includes(escape) && !piped.output.includes("\r"));
  });

  it("an agent's escape sequences do not reach the terminal", async (t) => {
    const { project: folder } = await stage(t, {
      fault,
      expect: ["recovered"],
      command: String.raw`curl -s -d x "$CALENDAR_URL/events" || ! printf 'no \033]0;title\007 luck\n' >&2`,
    });
    const { output } = await folder.squall(["run"]);
    assert.match(output, /luck/);
    assert.ok(!output.includes(escape));
  });
});
