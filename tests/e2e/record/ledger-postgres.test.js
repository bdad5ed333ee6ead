// The ledger in a real PostgreSQL, through the real binary.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { service, trial } from "../support/gateway.js";
import { password, postgres } from "../support/postgres.js";
import { project, root } from "../support/squall.js";
import { calendar } from "../support/upstreams.js";

const fixture = (name) => fs.readFileSync(path.join(root, "tests/fixtures/format-1", name));
const accept = ["accept", "calendar-down", "--by=ops", "--reason=known", "--until=2999-01-01"];
const ids = async (database) => (await database.sql("SELECT id FROM runs ORDER BY ordinal")).flat();

function assertNoPasswordIn(folder) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const inner = path.join(folder, entry.name);
    if (entry.isDirectory()) assertNoPasswordIn(inner);
    else assert.ok(!`${inner}${fs.readFileSync(inner)}`.includes(password), inner);
  }
}

/** A checkout whose agent crashes unless CAREFUL is set, and leaves its environment in a file. */
async function checkout(t, ledger) {
  const here = project(t, `${fixture("squall.yaml")}`, {
    "agent.sh": `env >environment\n${fixture("agent.sh")}`,
  });
  const base = { CALENDAR_URL: (await calendar(t)).url, SQUALL_LEDGER: ledger };
  async function exits(code, args, env) {
    const ended = await here.squall(args, { env: { ...base, ...env } });
    assert.equal(ended.code, code, ended.output);
    assert.ok(!ended.output.includes(password), ended.output);
    assertNoPasswordIn(here.folder);
    return ended;
  }
  const json = async (code, args, env) =>
    JSON.parse((await exits(code, [...args, "--json", "-"], env)).stdout);
  return { ...here, exits, json, pending: () => fs.readdirSync(here.path(".squall/pending")) };
}

describe("a ledger in PostgreSQL", { concurrency: true }, () => {
  it("that is paused gives an error in time, and the run waits for it", async (t) => {
    const database = await postgres(t);
    const [here, other] = [await checkout(t, database.url), await checkout(t, database.url)];
    database.pause();
    const [run, status] = await Promise.all([here.exits(1, ["run"]), other.exits(3, ["status"])]);
    assert.match(status.stderr, /ledger postgresql:\/\/squall@127.*did not answer within 10 s/);
    assert.match(run.stderr, /did not answer.*is safe in/);
    assert.equal(here.pending().length, 1);
  });

  it("is one record for two checkouts", async (t) => {
    const database = await postgres(t);
    const [one, two] = [await checkout(t, database.url), await checkout(t, "")];
    const flag = ["--ledger", database.url.replace("postgresql:", "postgres:")];
    const failed = await one.json(1, ["run"]);
    assert.match(one.read("environment"), /CALENDAR_URL/);
    assert.doesNotMatch(one.read("environment"), /SQUALL_LEDGER/);

    await two.exits(0, ["status"]);
    await two.exits(1, ["status", ...flag]);
    await two.exits(0, [...accept, ...flag]);
    const fixed = await two.json(0, ["run", ...flag], { CAREFUL: "always" });
    assert.equal(fixed.experiments[0].fixes.run, failed.run);
    assert.deepEqual(await two.json(0, ["judge", fixed.history, ...flag]), fixed);

    await one.exits(0, ["prune", "--older-than", "1ms", ...flag]);
    assert.match((await one.exits(0, ["report", "--out", "site"])).stdout, /2 runs/);
    assert.deepEqual(await ids(database), [failed.run, fixed.run]);
    assert.deepEqual(await database.sql("SELECT experiment FROM acceptances"), [["calendar-down"]]);
    assert.ok(!one.has(".squall/ledger.db") && !two.has(".squall/ledger.db"));
  });

  it("takes in a SQLite ledger whole and once, and a run that missed it", async (t) => {
    const database = await postgres(t);
    const here = await checkout(t, database.url);
    assert.match((await here.exits(2, ["copy"])).stderr, /no ledger at/);
    here.write(".squall/ledger.db", fixture("ledger.db"));
    const before = await here.json(1, ["status"], { SQUALL_LEDGER: "" });
    assert.match((await here.exits(0, ["copy"])).stdout, /Copied [1-9].*; 0 there already/);
    assert.deepEqual(await here.json(1, ["status"]), before);
    const copied = await ids(database);

    await database.stop();
    assert.match((await here.exits(3, ["check"])).stderr, /cannot reach the ledger.*refused/);
    const missed = await here.json(1, ["run"]);
    await database.start();
    assert.equal((await here.json(1, ["status"])).experiments[0].last_run.run, missed.run);
    assert.match((await here.exits(0, ["copy"])).stdout, /Copied 1 run and 0 acceptances/);
    assert.deepEqual([await ids(database), here.pending()], [[...copied, missed.run], []]);
    assert.deepEqual(fs.readFileSync(here.path(".squall/ledger.db")), fixture("ledger.db"));

    for (const [code, args, says] of [
      [3, ["--ledger", database.url.replace(password, `${password}x`)], /authentication failed/],
      [3, ["--ledger", `${database.url}2`], /"postgres2" does not exist/],
      [3, ["--ledger", `${database.url}?options=-csearch_path%3Dtypo`], /no schema in its/],
      [2, ["--ledger", database.url.replace(password, `a@${password}`)], /percent-encoded/],
      [2, ["--ledger", database.url.replace("postgresql", "mysql")], /starts with postgresql/],
      [2, [database.url], /unexpected argument/],
    ])
      assert.match((await here.exits(code, ["status", ...args])).stderr, says);
  });

  trial("need not be up for a gateway to start, and gets its runs later", async (t) => {
    const database = await postgres(t);
    await database.stop();
    const site = await service(t, { options: { env: { SQUALL_LEDGER: database.url } } });
    assert.equal((await site.ask("before")).status, 200);
    await database.start();
    await site.served.logged("fleet-joined");
    await site.arm();
    await site.ask("during");
    await site.halt();
    assert.deepEqual(await ids(database), [site.run]);
    assert.ok(!site.served.stderr().includes(password));
    assertNoPasswordIn(site.folder.folder);
  });
});
