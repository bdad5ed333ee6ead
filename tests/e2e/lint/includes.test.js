// The check that `make lint` runs on src/, tried on small trees that break the table in each way.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";

const TABLE = `| Folder | Job | May use | Libraries |
|---|---|---|---|
| \`base\` | a | | |
| \`plan\` | b | | \`yaml-cpp\` |
| \`judge\` | c | \`plan\` | |
| \`cli\` | d | \`judge\` | |
`;
const SOUND = {
  "docs/architecture.md": TABLE,
  "src/base/text.h": "#include <string>\n#include <sys/socket.h>\n",
  "src/plan/yaml.cpp": '#include <yaml-cpp/yaml.h>\n// judge::rule reads it.\nauto s = "cli::";\n',
  "src/judge/findings/one.cpp": '#include "base/text.h"\n#include "plan/plan.h"\nplan::Task t;\n',
  "src/cli/run.cpp": '#include "judge/judge.h"\n',
};

function check(t, changes) {
  const root = mkdtempSync(join(tmpdir(), "squall-includes-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries({ ...SOUND, ...changes })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return spawnSync("node", ["scripts/check-includes.js", root], { encoding: "utf8" });
}

test("a tree that keeps to the table passes", (t) => {
  const { status, stderr } = check(t, {});
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
});

for (const [path, text, breach] of [
  ["src/plan/a.cpp", '\n#include "judge/judge.h"', /a.cpp:2: plan may not include judge\/judge.h/],
  ["src/plan/a.cpp", '#include "../judge/judge.h"', /name ..\/judge\/judge.h from src/],
  ["src/judge/findings/a.cpp", "cli::Option option;", /judge may not use cli::/],
  ["src/judge/a.cpp", "#include <yaml-cpp/yaml.h>", /judge may not include <yaml-cpp/],
  ["src/plan/a.h", "#include <yaml-cpp/yaml.h>", /belongs in a .cpp file/],
  ["src/fresh/a.cpp", "", /no row for src\/fresh/],
  ["docs/architecture.md", TABLE.replace("b | |", "b | `judge` |"), /only folders above it/],
  ["docs/architecture.md", "The table has gone.\n", /no row for src\/base/],
]) {
  test(`it reports ${breach.source}`, (t) => {
    const { status, stderr } = check(t, { [path]: text });
    assert.match(stderr, breach);
    assert.equal(status, 1);
  });
}
