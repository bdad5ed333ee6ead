// The three files of `make dist`, each installed as a recipe of docs/ci.md does it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";

import yaml from "js-yaml";

import { freePort } from "../e2e/support/ports.js";
import { serve } from "../e2e/support/upstreams.js";
import { until } from "../e2e/support/wait.js";
import { asUtf16, firstUse } from "./first-use.js";
import { fileEnding, filesIn, root, run, scratch } from "./support.js";

// It has pip and venv, which Debian's own Python lacks.
const python = path.join(root, "build/python/clients/bin/python");

const doc = (name) => fs.readFileSync(path.join(root, "docs", name), "utf8");
const recipe = (name) => new RegExp(`by=${name}\n([^]*?)\`\`\``).exec(doc("ci.md"))[1];
const newFolder = () => fs.mkdtempSync(path.join(scratch, "my prøject "));
const hashOf = (file, form) => createHash("sha256").update(fs.readFileSync(file)).digest(form);
const byVariable = (file) => ({ SSL_CERT_FILE: file });
// Runs `prepare` and then the rest of the command, with mounts of their own.
const withMounts = (prepare, argument) =>
  ["unshare", "--map-root-user", "--mount", "sh", "-ec", `${prepare}; exec "$@"`, argument];

async function urlOf(t, file) {
  const { url } = await serve(t, (_, response) => fs.createReadStream(file).pipe(response));
  return `${url}/${path.basename(file)}`;
}

async function unpack(dist) {
  const prefix = newFolder();
  await run("tar", ["-xzf", fileEnding(dist, ".tar.gz"), "--strip-components=1", "-C", prefix]);
  return prefix;
}

const plan = (port) => `version: 1
dependencies:
  calendar: {protocol: http, upstream: "http://127.0.0.1:9", listen: ${port}}
agent: {command: ["true"]}
task: {payload: "{}"}
experiments:
  - {name: calendar-down, question: "Down?", fault: {kind: outage, target: calendar}}
`;

// pip and npm put squall inside the project, of which each trial has a copy.
async function theWheel(t, dist) {
  const folder = newFolder();
  const venv = path.join(folder, ".venv");
  await run(python, ["-m", "venv", "--without-pip", venv]);
  const [install] = yaml.load(recipe("gitlab")).squall.before_script;
  const env = {
    PATH: `${path.dirname(python)}:${process.env.PATH}`,
    PIP_PYTHON: venv,
    PIP_NO_INDEX: "1",
    PIP_NO_CACHE_DIR: "1",
    SQUALL_WHEEL: await urlOf(t, fileEnding(dist, ".whl")),
  };
  const untouched = await filesIn(venv);
  await run("sh", ["-ec", install], { env });
  await firstUse(t, { folder, squall: [".venv/bin/squall"], trust: byVariable });
  await run("pip", ["uninstall", "--yes", "squall"], { env });
  assert.deepEqual(await filesIn(venv), untouched);
}

async function theNpmPackage(t, dist) {
  const folder = newFolder();
  fs.writeFileSync(path.join(folder, "package.json"), "{}");
  const [, install] = /sh '(npm .*?)'/.exec(recipe("jenkins"));
  const env = {
    SQUALL_PACKAGE: await urlOf(t, fileEnding(dist, ".tgz")),
    npm_config_audit: "false",
    npm_config_cache: newFolder(),
    npm_config_ignore_scripts: "true",
    npm_config_update_notifier: "false",
  };
  await run("sh", ["-ec", install], { cwd: folder, env });
  const manifest = JSON.parse(fs.readFileSync(`${folder}/node_modules/squall/package.json`, "utf8"));
  assert.deepEqual([manifest.scripts, manifest.dependencies], [undefined, undefined]);
  await firstUse(t, { folder, squall: ["node_modules/.bin/squall"], trust: byVariable });
}

async function theArchive(t, dist) {
  const archive = fileEnding(dist, ".tar.gz");
  const { steps } = yaml.load(doc("ci/github-actions.yml")).jobs.experiments;
  const step = steps.find(({ name }) => name === "Install squall");
  const SQUALL_ARCHIVE = await urlOf(t, archive);
  async function install(SQUALL_SHA256, code) {
    const RUNNER_TEMP = newFolder();
    const GITHUB_PATH = path.join(RUNNER_TEMP, "path");
    const env = { SQUALL_ARCHIVE, SQUALL_SHA256, RUNNER_TEMP, GITHUB_PATH };
    await run("bash", ["-ec", step.run], { env, code });
    return fs.existsSync(GITHUB_PATH) && fs.readFileSync(GITHUB_PATH, "utf8").trim();
  }
  assert.equal(await install("0".repeat(64), 1), false);
  const bin = await install(hashOf(archive, "hex"));

  const roots = newFolder();
  const likeAlpine = 'mount -t tmpfs none /usr/lib/ssl; mount --bind "$0" /etc/ssl';
  await firstUse(t, {
    folder: newFolder(),
    squall: [...withMounts(likeAlpine, roots), `${bin}/squall`],
    trust: (file) => fs.copyFileSync(file, path.join(roots, "cert.pem")),
  });
}

async function needsNothingElse(dist) {
  const prefix = await unpack(dist);
  fs.mkdirSync(path.join(prefix, "proc"));
  fs.writeFileSync(path.join(prefix, "squall.yaml"), asUtf16(plan(await freePort())));
  const [program, ...args] = withMounts('mount --rbind /proc "$0/proc"', prefix);
  const { stdout } = await run(program, [...args, "unshare", "--root", prefix, "/bin/squall", "check"]);
  assert.match(stdout, /calendar-down/);
}

async function isAnOrdinaryProcess(t, dist) {
  const prefix = await unpack(dist);
  const program = path.join(prefix, "bin/squall");
  const [port, admin] = [await freePort(), await freePort()];
  fs.writeFileSync(path.join(prefix, "squall.yaml"), plan(port));
  // The machine's own libraries are on offer, as they are under conda.
  const { stdout: libc } = await run("sh", ["-c", "ldd /bin/sh | grep -o '/.*/libc.so'"]);
  const env = { LD_LIBRARY_PATH: path.dirname(libc.trim()) };
  async function gateway(...more) {
    const args = ["serve", "--admin", `127.0.0.1:${admin}`, ...more];
    const child = spawn(program, args, { cwd: prefix, env, stdio: "ignore" });
    t.after(() => child.kill("SIGKILL"));
    const answers = () => fetch(`http://127.0.0.1:${admin}/healthz`).then(Boolean, () => false);
    await until("the gateway answers", answers);
    return child;
  }

  const first = await gateway();
  const shown = (name) => fs.readFileSync(`/proc/${first.pid}/${name}`, "utf8");
  assert.equal(shown("comm"), "squall\n");
  assert.deepEqual(shown("cmdline").split("\0").slice(0, -1), first.spawnargs);
  assert.equal(shown("environ"), `LD_LIBRARY_PATH=${env.LD_LIBRARY_PATH}\0`);
  assert.equal(fs.readlinkSync(`/proc/${first.pid}/exe`), program);
  const code = shown("maps").match(/(?<= r-xp .* )\/.*/g);
  assert.ok(code.includes(`${prefix}/libexec/squall/libssl.so.3`), code.join("\n"));
  for (const file of code) assert.ok(file.startsWith(prefix), file);

  const [[status]] = await Promise.all([once(first, "exit"), gateway("--takeover")]);
  assert.equal(status, 0);
}

async function saysWhatIsMissing(dist) {
  const prefix = await unpack(dist);
  const alone = path.join(newFolder(), "squall");
  fs.copyFileSync(path.join(prefix, "bin/squall"), alone);
  assert.match((await run(alone, [], { code: 127 })).stderr, /program: it is missing; link to/);
  fs.truncateSync(path.join(prefix, "libexec/squall/program"), 1 << 20);
  const { stderr } = await run(path.join(prefix, "bin/squall"), [], { code: 127 });
  assert.match(stderr, /program: it is damaged/);
}

async function holdTheSameFiles(dist) {
  await run("sha256sum", ["--check", "--strict", "SHA256SUMS"], { cwd: dist });
  const [prefix, npm, wheel] = [await unpack(dist), newFolder(), newFolder()];
  await run("tar", ["-xzf", fileEnding(dist, ".tgz"), "--strip-components=1", "-C", npm]);
  await run(python, ["-m", "zipfile", "--extract", fileEnding(dist, ".whl"), wheel]);
  const data = fileEnding(wheel, ".data");
  for (const copy of [npm, `${data}/data`])
    for (const part of ["libexec", "share"])
      await run("diff", ["-r", `${prefix}/${part}`, `${copy}/${part}`]);
  for (const copy of [`${npm}/bin`, `${data}/scripts`]) await run("diff", ["-r", `${prefix}/bin`, copy]);

  const record = path.join(fileEnding(wheel, ".dist-info"), "RECORD");
  const rows = (await filesIn(wheel)).map((name) => {
    const file = path.join(wheel, name);
    if (file === record) return `${name},,`;
    return `${name},sha256=${hashOf(file, "base64url")},${fs.statSync(file).size}`;
  });
  assert.deepEqual(fs.readFileSync(record, "utf8").trim().split("\n").sort(), rows.sort());

  const licences = await filesIn(path.join(prefix, "libexec/squall/licenses"));
  for (const name of ["libc6.copyright", "libssl3.copyright", "common-licenses/LGPL-2.1"])
    assert.ok(licences.includes(name), name);
}

export function describeDist(dist) {
  describe("what `make dist` builds", { concurrency: 2 }, () => {
    it("the wheel installs with pip, finds a failure, and uninstalls", (t) => theWheel(t, dist));
    it("the npm package installs with no script, and finds a failure", (t) => theNpmPackage(t, dist));
    it("the archive installs if its hash is right, and trusts roots that are not where Debian's are", (t) =>
      theArchive(t, dist));
    it("it reads a UTF-16 file in a root that holds nothing else", () => needsNothingElse(dist));
    it("it looks like any process, loads only its own libraries, and can be taken over", (t) =>
      isAnOrdinaryProcess(t, dist));
    it("the launcher names a file that is missing or damaged", () => saysWhatIsMissing(dist));
    it("all three hold the same files, with their hashes and licences", () => holdTheSameFiles(dist));
  });
}
