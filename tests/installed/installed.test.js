// Clones the last commit, builds it once, installs it in each way that docs/install.md gives,
// deletes the clone, and uses each copy. It needs no root, and changes only its own folders.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";

import { freePort } from "../e2e/support/ports.js";
import { shellNames, startShell } from "../e2e/support/shells.js";
import { describeDist } from "./dist.js";
import { filesIn, root, run, scratch } from "./support.js";

// The same path each time, so that ccache finds what it compiled the last time.
const clone = path.join(root, "build/clone");
const deb = path.join(scratch, "squall.deb");
const dist = path.join(scratch, "dist");
const machine = path.join(scratch, "machine");

// The scratch root has none of the libraries, so the dependencies are checked apart.
const dpkg = (...args) =>
  run("dpkg", [
    `--root=${machine}`,
    "--log=/dev/null",
    "--force-not-root,bad-path,depends",
    "--path-include=*",
    ...args,
  ]);

const copies = {
  "the package": {
    prefix: path.join(machine, "usr"),
    program: "/usr/bin/squall",
    zsh: "vendor-completions",
    agent: "naive",
    code: 1,
    expected: {
      "calendar-down": /^open hung .*retry-unbounded/,
      "slow-model": /^open (corrupted|hung|lost) .*timeout-inversion/,
      "corrupt-task": /^open corrupted .*invalid-accepted/,
      "token-expires": /^open corrupted .*false-success/,
    },
  },
  "cmake --install": {
    prefix: path.join(scratch, "my préfix"),
    program: `"${path.join(scratch, "my préfix")}/bin/squall"`,
    zsh: "site-functions",
    agent: "hardened",
    code: 0,
    expected: {
      "calendar-down": /^passed degraded/,
      "slow-model": /^passed (recovered|degraded)/,
      "corrupt-task": /^passed recovered/,
      "token-expires": /^passed recovered/,
    },
  },
};

const litter = ["node_modules/x/index.js", ".squall/ledger.db", ".env", "__pycache__/x.pyc"];
const withPath = (prefix) => ({ PATH: `${prefix}/bin:${process.env.PATH}` });

async function install() {
  fs.rmSync(clone, { recursive: true, force: true });
  await run("git", ["clone", "--quiet", pathToFileURL(root).href, clone]);
  for (const name of litter) {
    const file = path.join(clone, "examples/scheduler", name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, "");
  }
  await run("make", ["package", "dist"], { cwd: clone });
  fs.cpSync(path.join(clone, "build/dist"), dist, { recursive: true });
  const { prefix } = copies["cmake --install"];
  await run("cmake", ["--install", "build/release", "--prefix", prefix], { cwd: clone });
  await run("sh", ["-c", 'cp build/squall_*.deb "$0"', deb], { cwd: clone });
  fs.rmSync(clone, { recursive: true });

  for (const name of ["info", "updates"])
    fs.mkdirSync(path.join(machine, "var/lib/dpkg", name), { recursive: true });
  await dpkg("--install", deb);
}

async function runsTheExample({ prefix, agent, code, expected }) {
  const page = fs.readFileSync(path.join(prefix, "share/squall/docs/install.md"), "utf8");
  const steps = page.match(/^## Running the example[^]*?```sh\n([^]*?)```/m)[1];
  const cwd = fs.mkdtempSync(path.join(scratch, "home-"));
  const env = {
    ...withPath(prefix),
    AGENT: agent,
    PREFIX: prefix,
    npm_config_audit: "false",
    npm_config_prefer_offline: "true",
  };
  for (const name of ["REDIS", "MODEL", "AUTH", "CALENDAR"]) env[`${name}_PORT`] = await freePort();

  const untouched = await filesIn(prefix, "%P %T@");
  const { stdout } = await run("sh", ["-ec", steps.replace("/usr", '"$PREFIX"')], {
    cwd,
    env,
    code,
  });
  for (const [name, row] of Object.entries(expected)) {
    const [, verdict, status, findings] = stdout.match(`\n${name} +(\\w+) +(\\w+)(.*)`) ?? [];
    assert.match(`${status} ${verdict} ${findings}`, row, stdout);
  }
  assert.deepEqual(await filesIn(prefix, "%P %T@"), untouched);
}

async function hasTheManual({ prefix }) {
  const tracked = ["CHANGELOG.md", "README.md", "deploy", "docs", "examples", "schemas"];
  const { stdout } = await run("git", ["ls-tree", "-r", "--name-only", "HEAD", ...tracked], {
    cwd: root,
  });
  const wanted = stdout.split("\n").filter((name) => name && !name.startsWith("deploy/debian/"));
  assert.deepEqual(await filesIn(path.join(prefix, "share/squall")), wanted.sort());
}

async function hasManPages({ prefix }) {
  const env = withPath(prefix);
  const { stdout: front } = await run("man", ["--warnings", "squall"], { env });
  const others = front.match(/squall-\w+(?=\(1\))/g);
  assert.ok(others.includes("squall-run"));
  const { stdout: places } = await run("man", ["--where", "squall", ...others], { env });
  for (const place of places.trim().split("\n")) assert.ok(place.startsWith(prefix), place);
  const { stdout, stderr } = await run("man", ["--warnings", "squall-run"], { env });
  assert.match(stdout, /--junit PATH/);
  assert.equal(stderr, "");
}

async function completes(t, { prefix, zsh }) {
  const share = path.join(prefix, "share");
  const setup = {
    bash: "source /usr/share/bash-completion/bash_completion",
    zsh: `fpath=("${share}/zsh/${zsh}" $fpath); autoload -Uz compinit; compinit -u -D`,
    fish: "true",
  };
  for (const name of shellNames) {
    const tab = await startShell(t, name, {
      cwd: path.join(share, "squall/examples/scheduler"),
      env: { ...withPath(prefix), XDG_DATA_DIRS: share },
      setup: setup[name],
    });
    assert.deepEqual(await tab("squall run tok"), ["squall", "run", "token-expires"], name);
  }
}

async function hasTheUnits({ prefix, program }) {
  const units = fs.mkdtempSync(path.join(scratch, "units-"));
  fs.cpSync(path.join(prefix, "lib/systemd/system"), units, { recursive: true });
  const service = path.join(units, "squall.service");
  const text = fs.readFileSync(service, "utf8");
  assert.ok(text.includes(`\nExecStart=${program} serve `), text);
  // systemd looks for the program, and the package's is under the scratch root.
  fs.writeFileSync(service, text.replace("=/usr/bin/squall", `=${prefix}/bin/squall`));
  const { stderr } = await run("systemd-analyze", [
    "verify",
    service,
    path.join(units, "squall.socket"),
  ]);
  assert.doesNotMatch(stderr, /squall/);
}

describe("installing", () => {
  before(install);
  after(() => fs.rmSync(scratch, { recursive: true, force: true }));

  describe("the four experiments get their verdicts", { concurrency: 2 }, () => {
    for (const [name, copy] of Object.entries(copies))
      it(`from ${name}, on the ${copy.agent} agent`, () => runsTheExample(copy));
  });

  for (const [name, copy] of Object.entries(copies)) {
    it(`${name} has the manual and the examples, and nothing that git does not`, () =>
      hasTheManual(copy));
    it(`${name} has man pages that man finds`, () => hasManPages(copy));
    it(`${name} has completions that each shell loads`, (t) => completes(t, copy));
    it(`${name} has units that systemd accepts`, () => hasTheUnits(copy));
  }

  describeDist(dist);

  it("the package names its libraries, is stripped, and runs nothing when installed", async () => {
    const { stdout: depends } = await run("dpkg-deb", ["--field", deb, "Depends"]);
    for (const name of ["libssl3", "libre2", "libpq5", "ca-certificates"])
      assert.ok(depends.includes(name), depends);
    await run("apt-get", ["--simulate", "install", deb]);
    const { stdout: sections } = await run("readelf", ["--sections", `${machine}/usr/bin/squall`]);
    assert.match(sections, /\.text/);
    assert.doesNotMatch(sections, /\.symtab/);
    await run("dpkg-deb", ["--control", deb, "control"]);
    assert.deepEqual(await filesIn("control"), ["control", "md5sums"]);
    await run("md5sum", ["--check", "--quiet", path.join(scratch, "control/md5sums")], {
      cwd: machine,
    });
    const { stdout: contents } = await run("dpkg-deb", ["--contents", deb]);
    for (const line of contents.trim().split("\n")) {
      assert.match(line, /^(-rw-r--r--|[-d]rwxr-xr-x|lrwxrwxrwx) root\/root .* \.\/(usr\/.*)?$/);
      assert.doesNotMatch(line, /\.1$/, "man pages are compressed");
    }
  });

  it("removing either copy leaves no file behind", async () => {
    await dpkg("--purge", "squall");
    assert.ok(!fs.existsSync(copies["the package"].prefix));
    const { prefix } = copies["cmake --install"];
    fs.writeFileSync(path.join(prefix, "bin/another"), "");
    await run("make", ["uninstall", `PREFIX=${prefix}`], { cwd: root });
    assert.deepEqual(await filesIn(prefix), ["bin/another"]);
  });
});
