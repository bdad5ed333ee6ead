// squall replaces its own reports, and no other file.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";

import { checkout } from "../support/commons.js";
import { service, site, trial } from "../support/gateway.js";

const careful = { CAREFUL: "always" };
const notes = "# Notes on squall\n\nWritten by squall's users.\n";

describe("a file that squall did not write", { concurrency: 2 }, () => {
  const writers = {
    ...Object.fromEntries(
      ["--json", "--junit", "--markdown", "--html"].map((flag) => [`run ${flag} out`, "out"]),
    ),
    "status --json out": "out",
    "token list --json out": "out",
    "help --markdown out": "out",
    "help --man man": "man/squall-run.1",
    "report --out site": "site/index.html",
    "report --out feed": "feed/feed.xml",
    "report --out deep": "deep/experiments/calendar-down.json",
  };
  for (const [command, file] of Object.entries(writers)) {
    it(`is safe from squall ${command}, which replaces an empty one or its own`, async (t) => {
      const here = await checkout(t);
      const args = command.split(" ");
      here.write(file, notes);
      assert.match((await here.exits(2, args, careful)).stderr, /not a file that squall wrote/);
      assert.equal(here.read(file), notes);
      assert.ok(!here.has(".squall/histories"));
      here.write(file, "");
      await here.exits(0, args, careful);
      assert.notEqual(here.read(file), "");
      await here.exits(0, args, careful);
    });
  }

  it("is safe behind a link, as a ledger, and when it appears during the run", async (t) => {
    const here = await checkout(t);
    here.write("notes.md", notes);
    fs.symlinkSync("notes.md", here.path("link"));
    const commands = [
      ["run", "--html", "link"],
      ["run", "--ledger", "link"],
      ["explore", "--json", "link"],
      ["explore", "--write", "link"],
      ["init", "-f", "link"],
    ];
    for (const args of commands) await here.exits(2, args, careful);
    assert.equal(here.read("notes.md"), notes);

    here.write("agent.sh", `cp notes.md late.md\n${here.read("agent.sh")}`);
    await here.exits(3, ["run", "--markdown", "late.md"], careful);
    assert.equal(here.read("late.md"), notes);
  });

  it("is safe where squall keeps its state, and so is a history", async (t) => {
    const here = await checkout(t);
    const { history } = await here.run(0, careful);
    await here.exits(2, ["status", "--json", history]);
    for (let twice = 0; twice < 2; twice++) await here.exits(0, ["report", "--out", "site"]);

    const schema = ".squall/experiment.schema.json";
    here.plan(`# yaml-language-server: $schema=${schema}\n${here.read("squall.yaml")}`);
    here.write(schema, notes);
    await here.run(0, careful);
    assert.equal(here.read(schema), notes);
  });

  trial("is safe from arm, which replaces its own", async (t) => {
    const g = await service(t);
    const arm = async (file) => (await g.squall("arm", "it", "--dry-run", "--json", file)).code;
    g.folder.write("notes.md", notes);
    assert.deepEqual([await arm("notes.md"), await arm("out"), await arm("out")], [2, 0, 0]);
  });

  trial("is not replaced by an admin token, though a leaked token is", async (t) => {
    const tool = { protocol: "http", upstream: "http://127.0.0.1:1" };
    const g = await site(t, { dependencies: { tool } });
    const leave = (text) => {
      g.folder.write(".squall/admin.token", text);
      fs.chmodSync(g.folder.path(".squall/admin.token"), 0o644);
    };
    leave("chosen-by-hand\n");
    const refused = await g.squall("serve");
    assert.deepEqual([refused.code, g.token()], [2, "chosen-by-hand"]);
    assert.match(refused.stderr, /chmod 600/);
    leave(`${"a".repeat(48)}\n`);
    await g.start();
    assert.notEqual(g.token(), "a".repeat(48));
  });
});
