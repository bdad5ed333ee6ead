// The script that runs these tests, tried on files that fail a given number of times.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

function run(t, failures, message) {
  const folder = mkdtempSync(join(tmpdir(), "squall-reruns-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const files = failures.map((times, i) => {
    const file = join(folder, `${i}.cjs`);
    const text = `const fs = require("fs"), runs = __filename + ".runs";
      fs.appendFileSync(runs, "x");
      if (fs.statSync(runs).size <= ${times}) throw new Error("${message}");`;
    writeFileSync(file, text);
    return file;
  });
  const { status, stdout } = spawnSync(process.execPath, ["scripts/e2e.js", ...files], { encoding: "utf8", env: {} });
  return [status, ...(stdout.match(/^(FAILED|FLAKY)(?=:)/gm) ?? [])];
}

for (const [name, failures, message, expected] of [
  ["files that pass", [0, 0], "no", [0]],
  ["a file that fails once", [0, 1], "no", [0, "FLAKY"]],
  ["a file that fails twice", [0, 2], "no", [1, "FAILED"]],
  ["three files that fail once", [1, 1, 1], "no", [1, "FAILED", "FAILED", "FAILED"]],
  ["one report of a sanitizer", [1], "ThreadSanitizer: data race", [1, "FAILED"]],
])
  test(name, (t) => assert.deepEqual(run(t, failures, message), expected));
