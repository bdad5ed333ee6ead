import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";

// No key or proxy setting of the developer's reaches an agent.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(PATH|HOME|TMPDIR|\w+SAN_OPTIONS)$/.test(name)),
);

/** Runs a command of squall's in `folder`, where it leaves COMMAND.log. Gives its JSON report. */
export async function squall({ binary }, folder, args, env = {}) {
  const [logPath, reportPath] = ["log", "json"].map((x) => path.join(folder, `${args[0]}.${x}`));
  const log = fs.openSync(logPath, "w");
  const child = spawn(binary, [...args, "--json", reportPath], {
    cwd: folder,
    env: { ...inherited, ...env },
    stdio: ["ignore", log, log],
  });
  const stop = () => child.kill("SIGKILL");
  process.once("exit", stop);
  const [code, signal] = await once(child, "exit").finally(() => {
    process.off("exit", stop);
    fs.closeSync(log);
  });
  if (![0, 1, 3].includes(code) || !fs.existsSync(reportPath)) {
    const said = fs.readFileSync(logPath, "utf8").trim().slice(-600);
    throw new Error(`squall ${args[0]} ended with ${signal ?? code}: ${said}`);
  }
  return JSON.parse(fs.readFileSync(reportPath, "utf8"));
}
