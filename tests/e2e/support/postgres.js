// Debian's PostgreSQL, on a free loopback port, in a folder of its own.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { freePort } from "./ports.js";
import { until } from "./wait.js";

export const password = "never-shown-4f9c";

const execute = promisify(execFile);
const isRoot = process.getuid() === 0;
const debian = "/usr/lib/postgresql";
const release = fs.existsSync(debian) && Math.max(...fs.readdirSync(debian).map(Number));
const tool = (name) => (release ? `${debian}/${release}/bin/${name}` : name);
const template = fileURLToPath(new URL(`../../../build/postgres-${release}`, import.meta.url));

// PostgreSQL refuses to run as root. It quits if the test's process dies.
const setpriv = [
  ...(isRoot ? ["--reuid=postgres", "--regid=postgres", "--clear-groups"] : []),
  "--pdeathsig=QUIT",
];
const giveToServer = (folder) => isRoot && execute("chown", ["-R", "postgres:", folder]);
const newFolder = () => fs.mkdtempSync(path.join(os.tmpdir(), "squall-postgres-"));
const remove = (folder) => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });

// initdb takes seconds, so its work is kept. It is done where the server's user can reach.
async function makeTemplate() {
  if (fs.existsSync(template)) return;
  const cwd = newFolder();
  fs.writeFileSync(`${cwd}/password`, password);
  await giveToServer(cwd);
  const flags = ["--username=squall", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"];
  flags.push("--encoding=UTF8", "--no-locale", "--wal-segsize=1");
  await execute("setpriv", [...setpriv, tool("initdb"), ...flags, "data"], { cwd });
  fs.mkdirSync(path.dirname(template), { recursive: true });
  const partial = `${template}.${process.pid}`;
  await execute("cp", ["-r", `${cwd}/data`, partial]);
  // This fails where another test file got there first.
  await fs.promises.rename(partial, template).catch(() => remove(partial));
  remove(cwd);
}
let templateMade;

// Each of the server's processes leads a group of its own.
function childrenOf(parent) {
  return fs.readdirSync("/proc").filter((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/status`, "utf8").includes(`\nPPid:\t${parent}\n`);
    } catch {
      return false;
    }
  });
}

/**
 * A server until test `t` ends, whose `url` holds a password. `stop` and `start` keep its data and
 * port; `pause` freezes it with its connections open. `sql` gives rows as arrays of text. With
 * `tls`, a {cert, key}, it takes no connection without TLS.
 */
export async function postgres(t, { tls } = {}) {
  await (templateMade ??= makeTemplate());
  const [port, folder] = [await freePort(), newFolder()];
  const url = `postgresql://squall:${password}@127.0.0.1:${port}/postgres`;
  const settings = {
    ...{ port, listen_addresses: "127.0.0.1", unix_socket_directories: "" },
    ...{ fsync: "off", shared_buffers: "16MB", dynamic_shared_memory_type: "mmap" },
  };
  let server;
  const isUp = () => server?.exitCode === null && server.signalCode === null;

  function signalAll(signal) {
    if (!isUp()) return;
    process.kill(server.pid, signal);
    for (const pid of childrenOf(server.pid)) {
      try {
        process.kill(Number(pid), signal);
      } catch (error) {
        assert.equal(error.code, "ESRCH");
      }
    }
  }

  async function stop(signal) {
    if (!isUp()) return;
    signalAll("SIGCONT");
    server.kill(signal);
    await once(server, "exit");
  }

  async function start() {
    const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
    server = spawn("setpriv", [...setpriv, tool("postgres"), "-D", folder, ...flags], {
      cwd: folder,
      stdio: ["ignore", "ignore", "pipe"],
    });
    let log = "";
    server.stderr.on("data", (chunk) => (log = (log + chunk).slice(-100_000)));
    await until("PostgreSQL is ready", () => {
      assert.ok(isUp(), `PostgreSQL ended:\n${log}`);
      return log.includes("ready to accept connections");
    });
  }

  async function sql(text) {
    const flags = ["-XqAt", "--field-separator=\x1f", "--record-separator-zero"];
    const { stdout } = await execute(tool("psql"), [...flags, "--command", text, url], {
      maxBuffer: 1 << 28,
    });
    const rows = stdout.split("\0").slice(0, -1);
    return rows.map((row) => row.split("\x1f"));
  }

  t.after(async () => {
    await stop("SIGQUIT");
    remove(folder);
  });
  await execute("cp", ["-rT", template, folder]);
  if (tls) {
    settings.ssl = "on";
    fs.writeFileSync(`${folder}/server.crt`, tls.cert);
    fs.writeFileSync(`${folder}/server.key`, tls.key, { mode: 0o600 });
    fs.writeFileSync(`${folder}/pg_hba.conf`, "hostssl all all all scram-sha-256\n");
  }
  await giveToServer(folder);
  await start();
  return {
    ...{ url, port, start, sql },
    stop: () => stop("SIGINT"),
    pause: () => signalAll("SIGSTOP"),
    resume: () => signalAll("SIGCONT"),
  };
}
