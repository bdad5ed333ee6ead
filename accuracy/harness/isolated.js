import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";

// With its own process ids, the namespace takes all that runs in it along when it ends.
const namespaces = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];

/** Runs a Node script in an empty `folder`, with no variables and no network but loopback. */
export async function runIsolated(script, argument, folder) {
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  const node = [process.execPath, script, JSON.stringify(argument)];
  // The shell stays, as the first process, to reap orphans.
  const shell = ["sh", "-c", 'ip link set lo up && "$@"; exit', "sh", ...node];
  const child = spawn("unshare", [...namespaces, ...shell], {
    cwd: folder,
    env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" },
    stdio: ["ignore", "inherit", "inherit"],
  });
  const stop = () => child.kill("SIGKILL");
  process.once("exit", stop);
  const [code, signal] = await once(child, "exit").finally(() => process.off("exit", stop));
  if (code !== 0)
    throw new Error(
      `${script} ended with ${signal ?? code}. It needs ip, unshare and user namespaces.`,
    );
}
