// Usage: node tidy.js BUILD_FOLDER JOBS [TARGET...]
// Runs clang-tidy on every unit of the build. A file that passed is skipped until its compile command,
// its text, a header that it includes, the checks or clang-tidy itself changes.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";

const TIDY = "clang-tidy-19";
const TIDY_OPTIONS = [
  "--quiet",
  // The compile commands are g++'s, with warnings and options that clang does not know.
  "--extra-arg=-Wno-unknown-warning-option",
  "--extra-arg=-Wno-unused-command-line-argument",
  // Leaves out the libraries' templates that nothing uses, which saves a quarter of the time.
  "--extra-arg=-fdelayed-template-parsing",
  "--extra-arg=-Wno-delayed-template-parsing-in-cxx20",
];
const CACHE = "build/tidy-cache";
const MAX_OUTPUT_BYTES = 64 << 20;

const [buildFolder, jobs, ...only] = process.argv.slice(2);

const run = (program, args, options) =>
  promisify(execFile)(program, args, { maxBuffer: MAX_OUTPUT_BYTES, ...options });
const hash = (data) => createHash("sha256").update(data).digest("hex");

const fileHashes = new Map();
function hashOfFile(path) {
  if (!fileHashes.has(path)) fileHashes.set(path, existsSync(path) && hash(readFileSync(path)));
  return fileHashes.get(path);
}

// The source and every header that it includes, as the compiler lists them in a make rule.
async function inputsOf({ command, directory }) {
  const listing = `${command.replace(/ -o \S+/, "")} -M`;
  const { stdout } = await run("sh", ["-c", listing], { cwd: directory });
  const [, ...paths] = stdout.match(/(?:\\ |[^\s\\])+/g);
  return paths.map((path) => resolve(directory, path.replaceAll("\\ ", " ")));
}

// clang-tidy looks for its checks in every folder above the file.
function configurationsOf(name) {
  const folder = dirname(name);
  return [resolve(folder, ".clang-tidy"), ...(folder === "." ? [] : configurationsOf(folder))];
}

const { stdout: version } = await run(TIDY, ["--version"]);

async function check(unit) {
  const name = relative(".", unit.file);
  const record = join(CACHE, `${hash(JSON.stringify([version, TIDY_OPTIONS, unit.command]))}.json`);
  const passedWith = existsSync(record) && JSON.parse(readFileSync(record, "utf8"));
  if (passedWith && passedWith.every(([path, was]) => hashOfFile(path) === was)) return "unchanged";

  console.log(`${TIDY} ${name}`);
  try {
    const paths = [...configurationsOf(name), ...(await inputsOf(unit))];
    const inputs = paths.map((path) => [path, hashOfFile(path)]);
    await run(TIDY, ["-p", buildFolder, ...TIDY_OPTIONS, unit.file]);
    writeFileSync(`${record}.new`, JSON.stringify(inputs));
    renameSync(`${record}.new`, record);
    return "passed";
  } catch (error) {
    console.error(error.stdout || error.message);
    return "failed";
  }
}

const database = JSON.parse(readFileSync(join(buildFolder, "compile_commands.json"), "utf8"));
// CMake keeps the objects of each target in a folder named after it.
const waiting = database.filter(
  ({ command }) => only.length === 0 || only.some((name) => command.includes(`/${name}.dir/`)),
);
if (waiting.length === 0) throw new Error(`${buildFolder} compiles nothing to check`);

mkdirSync(CACHE, { recursive: true });
const count = { passed: 0, unchanged: 0, failed: 0 };
async function work() {
  while (waiting.length > 0) {
    const outcome = await check(waiting.shift());
    count[outcome] += 1;
  }
}
await Promise.all(Array.from({ length: Math.max(1, Number(jobs) || 1) }, work));

console.log(`${TIDY}: ${count.passed} passed, ${count.unchanged} unchanged, ${count.failed} failed`);
if (count.failed > 0) process.exitCode = 1;
