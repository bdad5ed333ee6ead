// Files as Windows, editors and shells save them. What needs no binary is in tests/loader.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";

import { certificate } from "../support/certificates.js";
import { gateway, trial } from "../support/gateway.js";
import { stage, together } from "../support/scenario.js";
import { parseOutput } from "../support/schemas.js";
import { binary, project } from "../support/squall.js";
import { calendar } from "../support/upstreams.js";

const crlf = (text) => text.replaceAll("\n", "\r\n");
/** What `>` writes in Windows PowerShell. */
const utf16 = (text) => Buffer.from(`\uFEFF${crlf(text)}`, "utf16le");
const readUtf16 = (folder, name) => fs.readFileSync(folder.path(name), "utf16le");

async function exits(folder, code, args, options) {
  const ended = await folder.squall(args, options);
  assert.equal(ended.code, code, ended.output);
  return ended;
}

describe("files as people save them", together, () => {
  it("a run, an acceptance and a second judging, in a folder with spaces and accents", async (t) => {
    const events = await calendar(t);
    const home = "Mes données/l'été $2 100%";
    const text = `version: 1
variables: réglages locaux.env
dependencies:
  calendar: {protocol: http, upstream: "\${EVENTS}", env: CALENDAR_URL}
  tools: {protocol: mcp, command: [sh, mon serveur.sh], env: TOOLS}
agent:
  command: |
    "$TOOLS" < /dev/null
    sh "mon agent é.sh"
task:
  payload: |
    {"id": "{{task}}",
     "title": "Café"}
  settle: 100ms
  effects: calendar post /events
experiments:
  - {name: down, question: "Ça tient?", fault: {kind: Outage, target: calendar}, expect: recovered}
`;
    const folder = project(t, text, {
      [`${home}/expérience 1.yml`]: utf16(text),
      [`${home}/réglages locaux.env`]: utf16(`EVENTS=${events.url}\n`),
      [`${home}/mon serveur.sh`]: "touch served",
      [`${home}/mon agent é.sh`]: 'tee payload | curl -sSf -d @- "$CALENDAR_URL/events"',
    });
    const where = ["-f", `${home}/expérience 1.yml`, "--ledger", "où ça?/le #1 %41.db"];
    fs.mkdirSync(folder.path("où ça?"));
    const reports = ["json", "html", "junit"].flatMap((x) => [`--${x}`, `à lire/rapport é.${x}`]);
    await exits(folder, 1, ["run", ...where, ...reports]);

    const result = parseOutput(folder.read("à lire/rapport é.json"));
    const [down] = result.experiments;
    assert.deepEqual([down.verdict, down.question], ["degraded", "Ça tient?"]);
    assert.match(folder.read(`${home}/payload`), /^\{"id": "sq-[\w-]+",\n "title": "Café"\}\n$/);
    for (const name of [`${home}/served`, where[3], "à lire/rapport é.html"])
      assert.ok(folder.has(name), name);
    const clean = await folder.squall(["status", "--json", "-"]);
    assert.equal(JSON.parse(clean.stdout).experiments[0].fingerprint, down.fingerprint);

    const accepted = `${home}/squall.accepted.yml`;
    folder.write(accepted, utf16("# Révisé\nacceptances:\n"));
    const accept = ["accept", "down", ...where, "--by", "équipe", "--reason", "Bientôt", "--until"];
    assert.match((await exits(folder, 2, [...accept, "01/02/2097"])).stderr, /YYYY-MM-DD/);
    await exits(folder, 0, [...accept, "2097-02-01"]);
    assert.match(readUtf16(folder, accepted), /^\uFEFF# Révisé\r\n[^]*by: "équipe"\r\n/);
    const status = await exits(folder, 0, ["status", ...where, "--json", "-"]);
    assert.equal(parseOutput(status.stdout, "standings").experiments[0].status, "accepted");

    const history = folder.read(result.history);
    folder.write("copie é.jsonl", `\uFEFF${crlf(history)}\r\n`);
    const again = await exits(folder, 1, ["judge", "copie é.jsonl", "--json", "-"]);
    assert.deepEqual(JSON.parse(again.stdout).experiments[0].tasks, down.tasks);
    folder.write("wide.jsonl", utf16(history));
    const wide = await exits(folder, 2, ["judge", "wide.jsonl"]);
    assert.match(wide.stderr, /^wide\.jsonl:1: .*saved as UTF-16LE.*iconv/);
  });

  it("squall.json is found, and neither hidden nor written over", async (t) => {
    const file = JSON.stringify({
      agent: { command: "true" },
      experiments: [{ name: "a", question: "b", fault: { kind: "duplicate", target: "task" } }],
    });
    const folder = project(t, undefined, { "squall.json": file });
    assert.match((await exits(folder, 0, ["check"])).stdout, /squall\.json is valid: 1 /);
    assert.match((await exits(folder, 2, ["init"])).stderr, /squall\.json already exists/);
    const run = await exits(folder, 2, ["run", "--json", "squall.json"]);
    assert.match(run.stderr, /would write over the experiment file/);
    assert.equal(folder.read("squall.json"), file);
  });

  it("init takes a task from a file in UTF-16, and places a byte of Latin-1", async (t) => {
    const events = await calendar(t);
    const task = '{"id": "{{task}}",\n "title": "Café"}\n';
    const folder = project(t, undefined, {
      ".env": utf16(`CALENDAR_URL=${events.url}\n`),
      wide: utf16(task),
      latin: Buffer.from(task, "latin1"),
    });
    const agent = 'tee got | curl -sSf -d @- "$CALENDAR_URL/events"';
    const init = (code, name) =>
      exits(folder, code, ["-c", `"$0" init --no-workspace -- "$1" < ${name}`, binary, agent], { program: "sh" });
    assert.match((await init(2, "latin")).stderr, /payload is not UTF-8 text at 2:15\b/);
    await init(0, "wide");
    assert.match(folder.read("got"), /^\{"id": "[\w-]+",\n "title": "Café"\}\n$/);
    assert.match(folder.read("squall.yaml"), /payload: \|\n {4}\{"id": "\{\{task\}\}",\n/);
  });

  it("UTF-16 without a byte order mark is an error that names the cause", async (t) => {
    const bare = (text) => Buffer.from(text, "utf16le");
    for (const [files, args] of [
      [{ "squall.yaml": bare("version: 1\n") }, ["check"]],
      [{ "squall.yaml": "version: 1\nvariables: .env\n", ".env": bare("A=1\n") }, ["check"]],
      [{ "history.jsonl": bare("{}\n") }, ["judge", "history.jsonl"]],
    ]) {
      const { stderr } = await exits(project(t, undefined, files), 2, args);
      assert.match(stderr, /UTF-16 without a byte order mark/);
      assert.ok(stderr.includes(Object.keys(files).at(-1)), stderr);
    }
  });

  it("a recording in UTF-16 is added to in UTF-16, and replayed", async (t) => {
    const fault = { kind: "latency", target: "calendar", delay: "10ms" };
    const files = { tape: utf16('{"squall_replay":1}\n') };
    const { project: folder, plan, model } = await stage(t, { fault, files });
    plan.dependencies.model.replay = "tape";
    folder.plan(plan);
    await exits(folder, 0, ["run", "--record"]);
    assert.equal(JSON.parse(readUtf16(folder, "tape").split("\n")[1]).status, 200);
    model.server.close();
    assert.equal((await folder.run()).experiments.it.verdict, "recovered");
  });

  it("a certificate may have a byte order mark and CRLF, and UTF-16 is named", async (t) => {
    const pem = `${certificate(t, "IP:127.0.0.1").cert}`;
    const tool = { protocol: "http", upstream: "https://127.0.0.1:1", ca: "clé é.pem" };
    const folder = project(t, { dependencies: { tool } }, { [tool.ca]: `\uFEFF${crlf(pem)}` });
    await exits(folder, 0, ["check"]);
    folder.write(tool.ca, utf16(pem));
    assert.match((await exits(folder, 2, ["check"])).stderr, /clé é\.pem.*saved as UTF-16LE/);
  });

  trial("an admin token may be copied to a file in UTF-16", async (t) => {
    const tool = { protocol: "http", upstream: (await calendar(t)).url };
    const g = await gateway(t, { dependencies: { tool } });
    const elsewhere = project(t, {}, { ".squall/admin.token": utf16(`${g.token()}\n`) });
    await exits(elsewhere, 0, ["halt", "--admin", g.admin]);
    elsewhere.write(".squall/admin.token", utf16("another\n"));
    assert.match((await elsewhere.squall(["halt", "--admin", g.admin])).stderr, /token/);
  });
});
