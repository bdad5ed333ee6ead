// The help, the man pages, docs/commands.md and the shells' completions.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import { shellNames, startShell } from "../support/shells.js";
import { binary, project, root } from "../support/squall.js";

const flagsIn = (text) => [...new Set(text.match(/(?<=^|[\s`])--[a-z][a-z-]*/g))].sort();

async function printed(folder, args, options) {
  const { code, stdout, stderr } = await folder.squall(args, options);
  assert.deepEqual([code, stderr], [0, ""], args.join(" "));
  return stdout;
}

async function offered(folder, ...line) {
  const [, ...rows] = (await printed(folder, ["__complete", ...line])).trimEnd().split("\n");
  return rows.map((row) => row.split("\t")[0]);
}

const planOf = (...names) => ({
  dependencies: { calendar: { protocol: "http", upstream: "${UNSET_URL}", env: "CALENDAR_URL" } },
  experiments: names.map((name) => ({
    name,
    question: "Does it: $(touch ran) `touch ran`\nhold?",
    fault: { kind: "outage", target: "calendar" },
  })),
});

describe("the reference", () => {
  it("docs/commands.md is what the program writes", async (t) => {
    assert.equal(
      fs.readFileSync(path.join(root, "docs/commands.md"), "utf8"),
      await printed(project(t), ["help", "--markdown", "-"]),
      "run: squall help --markdown docs/commands.md",
    );
  });

  it("each command's help, man page and completion have the same flags", async (t) => {
    const folder = project(t);
    await printed(folder, ["help", "--man", "man"]);
    const commands = await offered(folder, "");
    const sources = fs.readFileSync(path.join(root, "src/cli/command.h"), "utf8");
    const declared = [...sources.matchAll(/^Command (\w+)_command\(\);/gm)].map(([, name]) => name);
    assert.deepEqual([...commands].sort(), declared.sort());

    const man = (page) =>
      printed(folder, ["--warnings=w", "--local-file", `man/${page}.1`], {
        program: "man",
        env: { LC_ALL: "C.UTF-8", MANWIDTH: "80" },
      });
    const front = await man("squall");
    for (const command of commands) {
      const help = await printed(folder, [command, "--help"]);
      const page = await man(`squall-${command}`);
      const flags = (await offered(folder, command, "--")).sort();
      assert.deepEqual(
        flagsIn(
          help
            .match(/^Options:\n[^]*?\n\n/m)[0]
            .match(/^ {2}-.*? {2}/gm)
            .join(""),
        ),
        flags,
      );
      assert.deepEqual(
        flagsIn(
          page
            .match(/^OPTIONS\n[^]*?\nEXIT/m)[0]
            .match(/^ {7}-.*/gm)
            .join(" "),
        ),
        flags,
      );
      const examples = help.match(/^Examples:\n([^]*?)\n\n/m)[1].split("\n");
      for (const example of examples) {
        for (const flag of flagsIn(example.split(" -- ")[0]))
          assert.ok(flags.includes(flag), example);
        const oneLine = (text) => text.trim().replaceAll(/\s+/g, " ");
        assert.ok(oneLine(page).includes(oneLine(example)), `${example} cannot be pasted from man`);
      }
      for (const line of help.split("\n"))
        assert.ok(line.length <= 80 || examples.includes(line), `too wide: ${line}`);
      assert.match(page, /^EXIT STATUS\n +0 /m);
      assert.ok(front.includes(`squall-${command}(1)`));
    }
    assert.match(
      await man("squall-run"),
      /^ENVIRONMENT\n +SQUALL_LEDGER[^]*^FILES\n +squall\.yaml/m,
    );
    assert.match(
      await printed(folder, ["man/squall-run.1"], { program: "lexgrog" }),
      /squall-run - Run/,
    );
  });

  it("squall(1) has each SQUALL_ variable that the sources name", async (t) => {
    const folder = project(t);
    await printed(folder, ["help", "--man", "man"]);
    const args = ["-rohE", '"SQUALL_[A-Z_]+"', path.join(root, "src")];
    const names = (await printed(folder, args, { program: "grep" })).match(/\w+/g);
    for (const name of names)
      assert.ok(folder.read("man/squall.1").includes(`\\fB${name}\\fR`), name);
  });

  it("help COMMAND is --help, and a slip gets the nearest command", async (t) => {
    const folder = project(t);
    assert.equal(await printed(folder, ["help", "arm"]), await printed(folder, ["arm", "-h"]));
    assert.equal(await printed(folder, ["help"]), await printed(folder, ["--help"]));
    for (const [args, message] of [
      [[], /^Usage: squall COMMAND/m],
      [["help", "explian"], /did you mean "explain"/],
      [["help", "run", "--man", "man"], /name none/],
      [["help", "--man", "-"], /needs a folder/],
      [["completion", "tcsh"], /"tcsh".*bash, zsh, fish/],
      [["completion"], /SHELL is required/],
    ]) {
      const { code, stdout, stderr } = await folder.squall(args);
      assert.deepEqual([code, stdout], [2, ""]);
      assert.match(stderr, message);
    }
  });
});

describe("completion", () => {
  it("offers what may come next, and nothing from a file that it cannot read", async (t) => {
    const folder = project(t, planOf("one", "two"), { "bad.yaml": "a: [" });
    await printed(folder, ["pipe.yaml"], { program: "mkfifo" });
    for (const [line, words] of [
      [
        ["run", ""],
        ["one", "two"],
      ],
      [["run", "one", "--seed", "7", "--record", ""], ["two"]],
      [["run", "--seed", ""], []],
      [
        ["halt", "one", ""],
        ["--admin", "--file", "--help"],
      ],
      [
        ["token", "create", "--scope", "read", "a"],
        ["admin", "arm"],
      ],
      [["token", "create", "--scope", "read", "--ex"], ["--expires"]],
      [["run", "-f", "bad.yaml", ""], []],
      [["run", "-f", "none.yaml", ""], []],
      [["run", "-f", "pipe.yaml", ""], []],
      [["run", "--no-such=", "o"], ["one"]],
      [["no-such", ""], []],
    ])
      assert.deepEqual(await offered(folder, ...line), words, line.join(" "));
    assert.ok(!folder.has(".squall"));
  });

  for (const name of shellNames)
    it(`works in ${name}`, async (t) => {
      const folder = project(t, planOf("calendar-down", "slow-model"), {
        "my plan.yaml": JSON.stringify({ version: 1, ...planOf("other-one") }),
        "site/index.html": "",
        "sitemap.txt": "",
      });
      fs.mkdirSync(folder.path("bin"));
      fs.symlinkSync(binary, folder.path("bin/squall"));
      const tab = await startShell(t, name, {
        cwd: folder.folder,
        env: { PATH: `${folder.path("bin")}:${process.env.PATH}` },
        setup:
          name === "fish"
            ? "squall completion fish | source"
            : `source <(squall completion ${name})`,
      });
      fs.copyFileSync(folder.path("my plan.yaml"), path.join(tab.home, "plan.yaml"));
      for (const [line, last] of [
        ["squall expla", "explain"],
        ["squall --v", "--version"],
        ["squall run --ju", "--junit"],
        ["squall run ca", "calendar-down"],
        ["squall run calendar-down ", "slow-model"],
        ["squall arm --admin 127.0.0.1:7373 sl", "slow-model"],
        ["squall run -f my", "my plan.yaml"],
        ["squall run -f 'my plan.yaml' ", "other-one"],
        ["squall -f my\\ plan.yaml accept ", "other-one"],
        ["squall run --file=my\\ plan.yaml o", "other-one"],
        ["squall run -f ~/plan.yaml o", "other-one"],
        ["squall run --json=sitem", "--json=sitemap.txt"],
        ["squall judge sitem", "sitemap.txt"],
        ["squall report --out si", /^site\/?$/],
        ["squall explain retry-u", "retry-unbounded"],
        ["squall token rev", "revoke"],
        ["squall token create --scope=pu", "--scope=publish"],
        ["squall init -- sha224", "sha224sum"],
        ["squall init -- python3 sitem", "sitemap.txt"],
        ["squall run --seed sitem", "sitem"],
      ])
        assert[typeof last === "string" ? "equal" : "match"]((await tab(line)).at(-1), last, line);
      assert.ok(!folder.has("ran"));
    });
});
