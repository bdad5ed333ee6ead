// A failure that squall has seen stands until it is fixed, accepted or retired.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";

import { checkout, commons, onEngines } from "../support/commons.js";
import { fleet } from "../support/fleet.js";
import { gate, service, trial } from "../support/gateway.js";
import { parseOutput } from "../support/schemas.js";
import { treated } from "../support/squall.js";
import { calendar } from "../support/upstreams.js";
import { until } from "../support/wait.js";

const careful = { CAREFUL: "always" };
const retire = ["retire", "calendar-down", "--by=ops", "--reason=No calendar now"];
const blip = `
  - {name: blip, question: "Does it retry?", fault: {kind: outage, target: calendar, count: 1}}
`;

/** A checkout with "calendar-down", which fails unless $CALLS is 1, and "blip", which passes. */
async function repository(t) {
  const here = await checkout(t);
  async function git(...args) {
    const settings = ["user.name=ops", "user.email=ops@example.com", "commit.gpgsign=false"];
    const flags = settings.flatMap((setting) => ["-c", setting]);
    const ended = await here.squall([...flags, ...args], { program: "git" });
    assert.equal(ended.code, 0, ended.output);
  }
  const edit = (from, to) => here.plan(here.read("squall.yaml").replace(from, () => to));
  edit("target: calendar}\n", `target: calendar, count: "\${CALLS:-9}"}${blip}`);
  await git("init", "--initial-branch=main");
  async function commit(...flags) {
    await git("add", "--all");
    await git("commit", "--no-verify", "--allow-empty", "-m", "A change", ...flags);
  }
  const remove = () => edit(/ {2}- name: calendar-down\n.*\n.*\n/, "");
  return { ...here, git, commit, edit, remove };
}

async function failedRepository(t) {
  const here = await repository(t);
  await here.commit();
  return { ...here, failed: await here.run(1, {}, "calendar-down") };
}

describe("a committed failure", { concurrency: 2 }, () => {
  const escapes = {
    deleted: { change: (here) => here.remove(), says: /deleted or renamed while open/ },
    renamed: {
      change: (here) => here.edit("name: calendar-down", "name: outage"),
      env: careful,
      says: /deleted or renamed while open/,
    },
    weakened: { change: (here) => here.edit(":-9", ":-1"), says: /changed while open/ },
    "weakened by a variable": { env: { CALLS: "1" }, says: /fault.count=9.*fault.count=1/ },
    "deleted from git's history too": {
      change: (here) => (here.remove(), here.commit("--amend")),
      says: /deleted or renamed while open/,
    },
  };
  for (const [how, { change, env, says }] of Object.entries(escapes)) {
    it(`stands when it is ${how}, until it is retired`, async (t) => {
      const here = await failedRepository(t);
      await change?.(here);
      const reports = ["--junit=j.xml", "--markdown=s.md", "--html=p.html", "--json=r.json"];
      const { stdout } = await here.exits(1, ["run", ...reports], env);
      assert.match(stdout, says);
      for (const text of [stdout, ...["j.xml", "s.md", "p.html", "r.json"].map(here.read)])
        assert.match(text, /squall retire calendar-down/);
      assert.match(here.read("j.xml"), /failures="1"/);
      parseOutput(here.read("r.json"));
      assert.match((await here.exits(1, ["status"])).stdout, says);

      await here.exits(0, retire);
      parseOutput((await here.exits(0, ["status", "--json", "-"])).stdout, "standings");
      await here.exits(0, ["run"], env);
      assert.match((await here.exits(2, retire)).stderr, /nothing to retire/);
      fs.rmSync(here.path("squall.accepted.yaml"));
      await here.exits(1, ["status"]);
    });
  }

  it("is the answer where nothing else is left to run", async (t) => {
    const here = await failedRepository(t);
    here.remove();
    await here.exits(1, ["run", "calendar-down"]);
    await here.exits(2, ["run", "calender-down"]);
    here.edit(/experiments:[^]*/, "experiments: []\n");
    await here.exits(1, ["run"]);
  });

  it("is not silenced by a retirement while it stays, nor when it comes back", async (t) => {
    const here = await failedRepository(t);
    assert.match((await here.exits(0, retire)).stdout, /stays open/);
    await here.exits(1, ["status"]);
    await here.run(1, {}, "calendar-down");
    here.remove();
    await here.exits(1, ["status"]);
    await here.exits(0, retire);
    assert.match((await here.exits(0, ["status"])).stdout, /calendar-down +lost +retired/);
    await here.exits(0, ["report", "--out", "site"]);
    assert.match(here.read("site/experiments/calendar-down.html"), /Retired by ops.*No calendar/);
  });

  it("takes five trials to pass on its own commit, and one to fail there again", async (t) => {
    const here = await failedRepository(t);
    const again = async (code, env) => (await here.run(code, env, "calendar-down")).experiments[0];
    const failed = await again(1);
    assert.deepEqual([failed.trials, treated(failed).length], [1, 1]);
    const fixed = await again(0, careful);
    assert.deepEqual([fixed.status, treated(fixed).length], ["fixed", 5]);
  });

  it("is not cleared by one lucky trial", async (t) => {
    const here = await repository(t);
    const once = (next) => `  once) mkdir lucky || kill -9 $$ ;;\n${next}`;
    here.write("agent.sh", here.read("agent.sh").replace("  always)", once));
    await here.commit();
    await here.run(1, {}, "calendar-down");
    const [lucky] = (await here.run(1, { CAREFUL: "once" }, "calendar-down")).experiments;
    assert.deepEqual(treated(lucky).map(({ verdict }) => verdict), ["degraded", "lost"]);
  });

  it("is not fixed by a pass in another file", async (t) => {
    const here = await failedRepository(t);
    here.write("other.yaml", here.read("squall.yaml"));
    await here.commit();
    await here.exits(0, ["run", "calendar-down", "-f", "other.yaml"], careful);
    await here.exits(1, ["status"]);
    await here.exits(0, ["run", "calendar-down"], careful);
    await here.exits(0, ["status"]);
  });

  it("goes with its file to a new name, and to no other file", async (t) => {
    const here = await repository(t);
    here.write("other.yaml", here.read("squall.yaml"));
    await here.commit();
    const { seed } = await here.run(1, {}, "calendar-down");
    const replay = (file) => ["run", "calendar-down", "-f", file, "--seed", `${seed}`];
    await here.git("mv", "squall.yaml", "moved.yaml");
    await here.commit();
    assert.doesNotMatch((await here.exits(0, replay("other.yaml"), careful)).output, /FIXED/);
    await here.exits(1, ["status", "-f", "moved.yaml"]);

    // With two new files, either may be the one that failed.
    here.write("third.yaml", here.read("moved.yaml"));
    assert.match((await here.exits(1, replay("third.yaml"), careful)).output, /squall.yaml, which has gone/);
    fs.rmSync(here.path("third.yaml"));
    assert.match((await here.exits(0, replay("moved.yaml"), careful)).output, /FIXED/);
    here.write("fourth.yaml", here.read("moved.yaml"));
    for (const file of ["moved", "other", "fourth"]) await here.exits(0, ["status", "-f", `${file}.yaml`]);
  });

  it("does not count against another file, or a branch that never had it", async (t) => {
    const here = await repository(t);
    const whole = here.read("squall.yaml");
    here.remove();
    here.write("other.yaml", here.read("squall.yaml"));
    await here.commit();
    await here.git("switch", "--create", "feature");
    here.plan(whole);
    await here.commit();
    await here.run(1, {}, "calendar-down");
    await here.exits(0, ["status", "-f", "other.yaml"]);
    await here.git("rm", "squall.yaml");
    await here.exits(1, ["status", "-f", "other.yaml"]);
    await here.git("reset", "--hard");
    await here.git("switch", "main");
    await here.exits(0, ["status"]);
  });
});

describe("a draft's failure", { concurrency: 2 }, () => {
  it("goes with an edit, whether or not git tracks the file", async (t) => {
    const here = await repository(t);
    await here.git("commit", "--no-verify", "--allow-empty", "-m", "Nothing yet");
    await here.run(1, {}, "calendar-down");
    await here.run(0, { CALLS: "1" }, "calendar-down");
    here.edit(":-9", ":-1");
    await here.exits(0, ["status"]);
    await here.commit();
    here.edit(":-1", ":-8");
    await here.run(1, {}, "calendar-down");
    here.remove();
    await here.exits(0, ["run"]);
  });

  it("stands once the draft has been committed", async (t) => {
    const here = await repository(t);
    await here.run(1, {}, "calendar-down");
    await here.commit();
    here.remove();
    await here.commit();
    await here.exits(1, ["status"]);
  });

  it("stands once it has been committed under another file name", async (t) => {
    const here = await repository(t);
    const whole = here.read("squall.yaml");
    here.remove();
    await here.commit();
    here.write("draft.yaml", whole);
    await here.exits(1, ["run", "calendar-down", "-f", "draft.yaml"]);
    fs.rmSync(here.path("draft.yaml"));
    await here.exits(0, ["status"]);
    here.write("kept.yaml", whole);
    await here.commit();
    await here.exits(0, ["status"]);
    await here.git("rm", "kept.yaml");
    await here.commit();
    await here.exits(1, ["status"]);
  });
});

describe("a failure outlasts kill -9", { concurrency: 2 }, () => {
  const waits = {
    "a later experiment": () => {},
    "a later trial": (here) => here.edit("    fault:", "    trials: 3\n    fault:"),
  };
  for (const [during, prepare] of Object.entries(waits)) {
    it(`of run, during ${during}`, async (t) => {
      const here = await repository(t);
      prepare(here);
      // After the control, the crash and the aftermath task of each, the agent waits for good.
      const stall = 'echo >>starts; [ "$(wc -l <starts)" -lt 5 ] || { touch stalled; sleep 600; }\n';
      here.write("agent.sh", stall + here.read("agent.sh"));
      const { child, ended } = here.start(["run"], { env: { CALENDAR_URL: (await calendar(t)).url } });
      await until("the agent stalls", () => here.has("stalled"));
      child.kill("SIGKILL");
      await ended;
      assert.match((await here.exits(1, ["status"])).stdout, /calendar-down +lost +open/);
    });
  }

  const radius = { percent: 100, abort: { bad_tasks: 50 } };
  const careless = async ({ call }) => (await call(), 200);
  const isOpen = async (g) => (await g.folder.squall(["status"])).code === 1;

  trial("of a gateway", async (t) => {
    const task = { effects: ["tool POST /slots"], success: { output: "booked" } };
    const g = await service(t, { radius, task, agent: ({ call }) => careless({ call: () => call("POST") }) });
    await g.arm();
    await g.ask("one");
    await until("the failure is on record", () => isOpen(g));
    g.served.child.kill("SIGKILL");
    await g.served.ended;
    await g.start();
    assert.ok(await isOpen(g));
  });

  trial("of a gateway, as a doubt, where the bad task had not ended", async (t) => {
    const released = gate();
    t.after(released.open);
    const agent = async ({ call }) => {
      for (let attempt = 0; attempt < 12; attempt++) await call();
      return released.then(() => 502);
    };
    const g = await service(t, { radius, agent, task: { max_attempts: 2 } });
    await g.arm();
    g.ask("one").catch(() => {});
    await until("the run is on record", async () => (await g.folder.squall(["status"])).code !== 0);
    g.served.child.kill("SIGKILL");
    await g.served.ended;
    assert.notEqual((await g.folder.squall(["status"])).code, 0);
  });

  trial("of a fleet's leader, at every replica", async (t) => {
    const task = { success: { output: "booked" } };
    const [leader, other] = (await fleet(t, { radius, task, agent: careless })).replicas;
    await leader.arm();
    await leader.ask("one");
    await until("the failure is on record", async () => (await other.squall("status")).code === 1);
    leader.served.child.kill("SIGKILL");
    await other.served.logged("lease-lost");
    assert.match((await other.squall("status")).stdout, /it +corrupted +open/);
  });
});

describe("the commons", { concurrency: 2 }, () => {
  async function publisher(t, engine) {
    const site = await commons(t, engine);
    const token = await site.token("read,publish");
    const here = await failedRepository(t);
    const publish = (...args) =>
      here.exits(0, ["publish", "--to", site.url, ...args], { SQUALL_TOKEN: token });
    const page = async (kind) => site.get(`/p/shop/experiments/calendar-down.${kind}`, token);
    return { here, publish, page };
  }

  onEngines("follows the order of running, not of publishing", async (t, engine) => {
    const { here, publish, page } = await publisher(t, engine);
    await here.commit();
    const fix = await here.run(0, careful, "calendar-down");
    await publish();
    await publish("--all");
    assert.equal((await page("json")).json.status, "fixed");
    const later = await here.run(0, careful, "calendar-down");
    await publish();
    assert.deepEqual(
      (await page("json")).json.history.map(({ run, fixed_by }) => [run, fixed_by?.run]),
      [[here.failed.run, fix.run], [fix.run, undefined], [later.run, undefined]],
    );
  });

  onEngines("takes another file's pass for no fix", async (t, engine) => {
    const { here, publish, page } = await publisher(t, engine);
    here.write("other.yaml", here.read("squall.yaml"));
    await here.commit();
    const other = ["run", "calendar-down", "-f", "other.yaml", "--seed", `${here.failed.seed}`];
    await here.exits(1, other);
    await here.commit();
    await here.exits(0, other, careful);
    await publish("--all");
    assert.equal((await page("json")).json.status, "open");
    await here.git("mv", "squall.yaml", "moved.yaml");
    await here.commit();
    await here.exits(1, other, careful);
    await publish("--all", "-f", "other.yaml");
    assert.equal((await page("json")).json.status, "open");
    await here.git("mv", "moved.yaml", "squall.yaml");
    await here.run(0, careful, "calendar-down");
    await publish();
    assert.equal((await page("json")).json.status, "fixed");
  });

  onEngines("keeps a weakened experiment open, and shows a retirement", async (t, engine) => {
    const { here, publish, page } = await publisher(t, engine);
    await here.run(1, { CALLS: "1" }, "calendar-down");
    await publish("--all");
    assert.equal((await page("json")).json.status, "open");
    await here.exits(0, retire);
    await publish();
    assert.equal((await page("json")).json.status, "passed");
    assert.match((await page("html")).body, /<b>retired<.*No calendar now/);
  });
});
