// Usage: node e2e.js FILE...
// Runs test files, two at a time. They wait on real clocks and servers, so if only a few fail, those
// run once more, alone. A file that then passes is named as flaky. A sanitizer's report is final.
import { execFile } from "node:child_process";

import { sanitizerReport } from "../tests/e2e/support/sanitizers.js";

const MOST_RERUNS = 2;
const MAX_OUTPUT_BYTES = 256 << 20;

function runFile(file) {
  const args = ["--test", "--test-reporter=spec", file];
  return new Promise((resolve) => {
    execFile(process.execPath, args, { maxBuffer: MAX_OUTPUT_BYTES }, (error, stdout, stderr) => {
      console.log(`# ${file}\n${stdout}${stderr}`);
      resolve({ file, passed: !error, output: stdout + stderr });
    });
  });
}

async function failuresOf(files, jobs) {
  const [waiting, results] = [[...files], []];
  const work = async () => {
    while (waiting.length > 0) results.push(await runFile(waiting.shift()));
  };
  await Promise.all(Array.from({ length: jobs }, work));
  return results.filter(({ passed }) => !passed);
}

const files = process.argv.slice(2);
if (files.length === 0) throw new Error("name the test files to run");

const first = await failuresOf(files, 2);
const mayRerun = first.length <= MOST_RERUNS && !first.some(({ output }) => sanitizerReport.test(output));
const last = mayRerun ? await failuresOf(first.map(({ file }) => file), 1) : first;
for (const { file } of first) {
  const failed = last.some((result) => result.file === file);
  console.log(failed ? `FAILED: ${file}` : `FLAKY: ${file} failed, then passed alone`);
}
if (last.length > 0) process.exitCode = 1;
