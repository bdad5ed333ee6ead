// The commons as a record: what goes in, what it then says, and what it survives.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { describe } from "node:test";

import { acceptance, checkout, commons, crawl, ledger, onEngines, parcel } from "../support/commons.js";
import { until } from "../support/wait.js";

const everything = "read,publish,note,admin";
const accept = ["accept", "calendar-down", "--by=ops", "--reason=known", "--until=2999-01-01"];
const sqlite = ["SQLite"];

const statusOf = async (site, token, project = "shop") =>
  (await site.get(`/p/${project}/index.json`, token)).json.experiments?.[0].status;
const found = async (site, token, words) =>
  (await site.get(`/p/shop/search.json?q=${encodeURIComponent(words)}`, token)).json.results[0];

describe("the commons", { concurrency: 3 }, () => {
  onEngines("follows a failure from open to accepted to fixed", async (t, engine) => {
    const site = await commons(t, engine);
    const reader = await site.token("read");
    const SQUALL_TOKEN = await site.token("publish", "shop", "--agent", "ci", "--operator", "ada");
    const publish = async (from, ...args) =>
      (await from.exits(0, ["publish", "--to", site.url, ...args], { SQUALL_TOKEN })).stdout;

    const here = await checkout(t);
    const failed = await here.run(1);
    const page = `/p/shop/runs/${failed.run}`;
    assert.equal(await publish(here), `Published ${failed.run}: ${site.url}${page}.html\n`);
    assert.match(await publish(here), /^Already published/);
    assert.equal(await statusOf(site, reader), "open");
    const { json } = await site.get(`${page}.json`, reader);
    assert.deepEqual(json.experiments, failed.experiments);
    assert.equal(json.by, "ci (agent, operated by ada)");
    const token = SQUALL_TOKEN.split("_")[1];
    assert.deepEqual(json.entry.author, { name: "ci", kind: "agent", operator: "ada", token });

    await here.exits(0, accept);
    assert.match(await publish(here), /^Already published .*updated 1 acceptance/);
    assert.doesNotMatch(await publish(here), /acceptance/);
    assert.equal(await statusOf(site, reader), "accepted");
    assert.match((await site.get("/p/shop/", reader)).body, /by ops, according to ci \(agent/);

    fs.rmSync(here.path("squall.accepted.yaml"));
    const again = await here.run(1);
    assert.match(await publish(here, "--all"), /^Already .*\nPublished .*updated 1 acceptance/);
    assert.equal(await statusOf(site, reader), "open");

    // A fresh checkout does not know of the failure, so only the commons can call this a fix.
    const fresh = await checkout(t);
    const { seed } = again.experiments[0];
    await fresh.run(0, { CAREFUL: "always" }, "--seed", `${seed + 1}`);
    await publish(fresh);
    assert.equal(await statusOf(site, reader), "open");
    await fresh.run(0, { CAREFUL: "always" }, "--seed", `${seed}`);
    await publish(fresh);
    assert.equal(await statusOf(site, reader), "fixed");
    const pages = await crawl(site, reader);
    assert.match(pages["/p/shop/experiments/calendar-down.html"], new RegExp(`Fixes.*${again.run}`));
    assert.equal(pages["/p/shop/feed.xml"].match(/<entry>/g).length, 6);
    assert.deepEqual([...pages["/p/shop/feed.xml"].matchAll(/<title>calendar-down: (.*) ·/g)].map((x) => x[1]), [
      ...["open → fixed", "accepted → open", "open → accepted", "new → open"],
    ]);

    for (const [code, args, env, says] of [
      [2, ["--to", site.url], {}, /set SQUALL_TOKEN/],
      [2, ["--to", site.url], { SQUALL_TOKEN: reader }, /403.*scope `publish`/],
      [2, ["--to", `${site.url}/p/other/`], { SQUALL_TOKEN }, /403/],
      [2, ["--to", site.url, "nothing"], { SQUALL_TOKEN }, /no run is on record as/],
      [3, ["--to", "http://127.0.0.1:1"], { SQUALL_TOKEN }, /safe to try again/],
    ])
      assert.match((await here.exits(code, ["publish", ...args], env)).stderr, says);
  });

  onEngines("takes in what was stored in its ledger, privately and unverified", async (t, engine) => {
    const site = await commons(t, engine, "--project", "shop");
    const reader = await site.token("read");
    const here = await checkout(t);
    const env = { SQUALL_LEDGER: site.location };
    const becomes = (status) => until(status, async () => (await statusOf(site, reader)) === status);
    const { run } = await here.run(1, env);
    await becomes("open");
    assert.equal((await site.get(`/p/shop/runs/${run}.json`, reader)).json.entry.author.kind, "unverified");
    assert.equal((await site.get("/p/shop/")).status, 404);
    await here.exits(0, accept, env);
    await becomes("accepted");
    fs.rmSync(here.path("squall.accepted.yaml"));
    await here.run(1, env);
    await becomes("open");

    // Entries are dated to the second.
    const withdrawn = Math.floor(Date.now() / 1000);
    await until("the next second", () => Math.floor(Date.now() / 1000) > withdrawn);
    await here.exits(0, accept, env);
    await becomes("accepted");
    const file = here.read("squall.accepted.yaml");
    fs.rmSync(here.path("squall.accepted.yaml"));
    await here.run(1, env);
    await becomes("open");
    here.write("squall.accepted.yaml", file);
    await here.run(0, env);
    await becomes("accepted");
  });

  onEngines("removes a leak from everywhere, and leaves a mark", async (t, engine) => {
    const site = await commons(t, engine);
    const token = await site.token(everything);
    const leak = 'Hunter2-"9f3a"';
    const leaky = { ...parcel("leaky", `key ${leak} refused`), acceptances: [acceptance(leak)] };
    await site.post("/p/shop/runs", token, leaky);
    await site.post("/p/shop/notes", token, { text: `is ${leak} live?`, run: "leaky" });
    await site.post("/p/shop/corrections", token, { text: "it was a test key", corrects: 1 });
    assert.equal((await found(site, token, leak)).entries.length, 3);

    const removal = { text: leak, reason: `${leak} is a key` };
    assert.deepEqual(await site.post("/p/shop/removals", token, removal), {
      ...{ entry: 5, page: "entries/5.html", removed_from: 3, kept_in_names: 0 },
    });
    await site.post("/p/shop/removals", token, removal, 422);
    await site.post("/p/shop/runs", token, leaky, 200);
    const pages = await crawl(site, token);
    pages.export = (await site.exits(0, "commons", "export")).stdout;
    if (!site.database) pages.file = fs.readFileSync(site.location, "latin1");
    for (const [name, text] of Object.entries(pages)) assert.doesNotMatch(text, /hunter2/i, name);
    assert.deepEqual((await found(site, token, leak)).entries, []);
    assert.match(pages["/p/shop/runs/leaky.html"], /a test key[^]*key \[removed by entry 5\] refused/);
    assert.match(pages["/p/shop/entries/5.html"], /Text removed[^]*ada \(person\)/);
    assert.equal(await statusOf(site, token), "accepted");
  });

  for (const project of ["default", "shop"])
    onEngines(`removes a leak from the ledger's own rows, through ${project}`, async (t, engine) => {
      const site = await ledger(t, engine);
      const token = await site.token(everything, "*");
      // The file's owner may have turned on SQLite's write-ahead log.
      const logged = !site.database && project === "shop";
      const wal = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA journal_mode=WAL')";
      if (logged) execFileSync("python3", ["-c", wal, site.location]);
      await site.start();
      const here = await checkout(t);
      const env = { SQUALL_LEDGER: site.location, SQUALL_TOKEN: token };
      const leak = "Marguerite Okonkwo";
      here.write("squall.yaml", here.read("squall.yaml").replace(/question: .*/, `question: ${leak}?`));
      await here.run(1, env);
      await here.exits(0, [...accept.slice(0, 3), `--reason=${leak} knows`, accept[4]], env);
      await here.exits(0, ["publish", "--to", `${site.url}/p/shop/`], env);
      await until("it is taken in", async () => (await statusOf(site, token, "default")) === "accepted");

      // A project that never held the run has no say over it.
      await site.post("/p/vault/runs", token, parcel("other"));
      await site.post("/p/vault/removals", token, { text: leak, reason: "a name" }, 422);
      await site.post(`/p/${project}/removals`, token, { text: leak, reason: "a name" });
      if (project === "default") await site.post("/p/shop/removals", token, { text: leak, reason: "a name" });

      await site.exits(0, "copy", "--from", site.location, "--ledger", "copy.db");
      const copy = fs.readFileSync(site.here.path("copy.db"), "latin1");
      assert.match(copy, /removed by entry \d+\] knows/);
      const { stdout } = await site.exits(0, "commons", "export");
      const file = site.database ? "" : fs.readFileSync(site.location, "latin1");
      const log = logged ? fs.readFileSync(`${site.location}-wal`, "latin1") : "";
      for (const bytes of [copy, stdout, file, log]) assert.doesNotMatch(bytes, /okonkwo/i);
      assert.equal(await statusOf(site, token, project), "accepted");
      fs.rmSync(here.path("squall.accepted.yaml"));
      await here.exits(1, ["status"], env);
    });

  onEngines("loses nothing in an export to the other engine", async (t, engine) => {
    const site = await commons(t, engine);
    const [token, revoked] = [await site.token(everything, "*"), await site.token("read")];
    await site.exits(0, "token", "revoke", revoked);
    await site.post("/p/shop/runs", token, { ...parcel("a", "nul \0 é"), acceptances: [acceptance("oops")] });
    await site.post("/p/shop/runs", token, { ...parcel("b/../c"), acceptances: [] });
    await site.post("/p/shop/notes", token, { text: "one\ntwo", experiment: "calendar-down" });
    await site.post("/p/shop/corrections", token, { text: "three", corrects: 5 });
    await site.post("/p/shop/removals", token, { text: "oops", reason: "rude" });
    await site.post("/p/shop/visibility", token, { public: true });
    await site.post("/p/vault/runs", token, parcel("a"));
    const { stdout: whole } = await site.exits(0, "commons", "export");

    const other = await ledger(t, engine === "SQLite" ? "PostgreSQL" : "SQLite");
    const take = (code, text) => (other.here.write("in", text), other.exits(code, "commons", "import", "in"));
    assert.match((await take(2, whole.replace(/.*\n$/, ""))).stderr, /cut short/);
    assert.match((await take(2, whole.replace('"version":1', '"version":2'))).stderr, /newer/);
    if (engine === "SQLite") await other.exits(0, "copy", "--from", site.location);
    else assert.match((await take(0, whole)).stdout, /9 entries and 2 tokens; 0 there/);
    assert.match((await take(0, whole)).stdout, /0 entries and 2 tokens; 9 there/);
    assert.match((await take(2, whole.replace("three", "four"))).stderr, /another entry 6 of shop/);
    assert.equal((await other.exits(0, "commons", "export")).stdout, whole);
    await other.start();
    assert.deepEqual(await crawl(other), await crawl(site));
    const statuses = [undefined, revoked, token].map(async (x) => (await other.get("/p/vault/", x)).status);
    assert.deepEqual(await Promise.all(statuses), [404, 401, 200]);
  });

  onEngines("keeps every publish that it acknowledged before kill -9", async (t, engine) => {
    const site = await commons(t, engine, "--rate", "100000");
    const token = await site.token(everything);
    const [sent, acknowledged] = [[], []];
    async function keepPublishing() {
      for (;;) {
        const id = `run-${sent.length}`;
        sent.push(id);
        const got = await site.ask("POST", "/p/shop/runs", token, parcel(id)).catch(() => null);
        if (!got) return;
        assert.equal(got.status, 201, got.body);
        if (acknowledged.push(id) % 20 === 0) await site.kill();
      }
    }
    for (let round = 0; round < 3; round++) {
      await Promise.all([keepPublishing(), keepPublishing(), keepPublishing()]);
      await site.start("--rate", "100000");
    }
    for (const id of sent) {
      const { status } = await site.ask("POST", "/p/shop/runs", token, parcel(id));
      assert.ok(status === 200 || (status === 201 && !acknowledged.includes(id)), `${id}: ${status}`);
    }

    // That is also more than a page.
    for (const [first, list] of [
      ["log.json?topic=runs", (json) => json],
      ["search.json?q=CRASHED+lost", (json) => json.results[0]],
    ]) {
      const listed = [];
      for (let next = first; next;) {
        const { entries, older } = list((await site.get(`/p/shop/${next}`, token)).json);
        listed.push(...entries.map((entry) => entry.run));
        next = older;
      }
      assert.deepEqual(listed.sort(), [...sent].sort());
    }
    assert.deepEqual((await found(site, token, "run_%")).entries, []);
  });

  onEngines("refuses bad, large and frequent uploads", async (t, engine) => {
    const site = await commons(t, engine, "--rate", "20");
    const [token, eager] = [await site.token(everything), await site.token("note")];
    await site.post("/p/shop/runs", token, parcel("a"));
    for (const [route, body, status, says] of [
      ["runs", "{", 400, /not JSON/],
      ["runs", { ...parcel("b"), version: 2 }, 400, /version/],
      ["runs", parcel(""), 400, /run's id/],
      ["runs", parcel("b", "x", { verdict: "fine" }), 400, /verdict/],
      ["runs", { ...parcel("b"), acceptances: [acceptance("")] }, 400, /reason/],
      ["runs", parcel("a", "rewritten"), 409, /correction/],
      ["runs", parcel("b", "x", { tasks: Array(200_000).fill({}) }), 413, /tasks/],
      ["notes", { text: "x", by: "mallory" }, 400, /unknown key "by"/],
      ["notes", { text: "x".repeat(9000) }, 413, /8192/],
      ["notes", { text: "x", run: "b" }, 422, /no such run/],
      ["corrections", { text: "x", corrects: 9 }, 422, /no such entry/],
      ["removals", { text: "a", reason: "x" }, 400, /at least 4/],
      ["removals", { text: "calendar-down", reason: "x" }, 422, /only in names/],
    ])
      assert.match((await site.post(`/p/shop/${route}`, token, body, status)).error, says);
    assert.equal((await site.get("/p/shop/log.json", token)).json.entries.length, 1);

    // No byte of these bodies is ever sent.
    async function announce(route, given, length) {
      const headers = { authorization: `Bearer ${given}`, "content-length": length };
      const request = http.request(site.url + route, { method: "POST", headers, agent: false });
      request.flushHeaders();
      const [response] = await once(request, "response");
      request.on("error", () => {}).destroy();
      return response;
    }
    assert.equal((await announce("/p/shop/runs", token, 17 << 20)).statusCode, 413);
    assert.equal((await announce("/p/shop/runs", "wrong", 1 << 20)).statusCode, 401);
    const note = () => site.ask("POST", "/p/shop/notes", eager, "{");
    const refused = await until("429", async () => ((got) => got.status === 429 && got)(await note()));
    assert.match(refused.headers["retry-after"], /^[1-3]$/);
    await site.post("/p/shop/notes", token, { text: "another token is not held up" });

    // The command waits for its turn.
    const here = await checkout(t);
    await here.run(1);
    await until("429", async () => (await site.ask("POST", "/p/shop/runs", token, "{")).status === 429);
    await here.exits(0, ["publish", "--to", site.url], { SQUALL_TOKEN: token });
  }, sqlite);

  onEngines("serves readers while writers wait, and outlives its database", async (t, engine) => {
    const site = await commons(t, engine);
    const token = await site.token(everything);
    await site.post("/p/shop/runs", token, parcel("a"));
    const { sql } = site.database;
    const waiting = (what) =>
      until(what, async () => (await sql(`SELECT 1 FROM pg_stat_activity WHERE wait_event = '${what}'`)).length);
    const holding = sql("BEGIN; LOCK commons_entries IN SHARE MODE; SELECT pg_sleep(100)").catch(() => {});
    await waiting("PgSleep");
    let answered = 0;
    const notes = Array.from({ length: 8 }, () =>
      site.post("/p/shop/notes", token, { text: "stuck" }).then(() => answered++),
    );
    await waiting("relation");
    assert.equal(await statusOf(site, token), "open");
    assert.equal(answered, 0);
    await sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    await Promise.all([holding, ...notes]);

    await site.database.stop();
    const { status, body } = await site.get("/p/shop/", token);
    assert.deepEqual([status, body.includes("postgres")], [503, false]);
    assert.equal((await site.get("/healthz")).status, 200);
    await site.database.start();
    for (let i = 0; i < 8; i++) assert.equal(await statusOf(site, token), "open");
  }, ["PostgreSQL"]);

  onEngines("has commands that say what is wrong", async (t, engine) => {
    const site = await ledger(t, engine);
    const create = ["token", "create", "--project", "shop", "--scope"];
    for (const [args, says] of [
      [[...create, "read", "--agent", "ci"], /--operator/],
      [[...create, "write", "--person", "ada"], /no scope is called "write"/],
      [[...create, "read", "--person", "ada", "--expires", "9999d"], /730d/],
      [[...create, "read", "--person", "ada", "--project", "a/b"], /project's name/],
      [["token", "lst"], /did you mean "list"/],
      [["commons", "export"], /no ledger at/],
      [["commons", "--listen", "localhost"], /HOST:PORT/],
    ])
      assert.match((await site.exits(2, ...args)).stderr, says);
    assert.ok(!site.here.has(".squall"));
  }, sqlite);
});
