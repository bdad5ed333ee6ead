// Presses Tab in a real bash, zsh or fish, on a terminal.
import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

import { until } from "./wait.js";

const posix = `said() { printf '%s\\t' "$@" >>"$HOME/said"; echo >>"$HOME/said"; }`;
const shells = {
  bash: { command: "bash --norc -i", said: posix },
  zsh: { command: "zsh -f -i", said: `bindkey -e; ${posix}` },
  fish: { command: "fish -i", said: "function said; string join \\t -- $argv '' >>~/said; end" },
};

export const shellNames = Object.keys(shells);

/**
 * Starts the shell in `cwd`, and runs `setup`. Gives a function that types a line and a Tab, and
 * returns the words that the line then has. Nothing that is typed is run. `home` is its HOME.
 */
export async function startShell(t, name, { cwd, env, setup }) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "squall-shell-"));
  // Without this folder, fish reads every man page in the background.
  fs.mkdirSync(path.join(home, ".local/share/fish/generated_completions"), { recursive: true });
  const child = spawn("script", ["--quiet", "--command", shells[name].command, "/dev/null"], {
    cwd,
    env: { TERM: "xterm", LANG: "C.UTF-8", HOME: home, SHELL: "/bin/sh", ...env },
  });
  let screen = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => (screen += chunk));
  const ended = new Promise((resolve) => child.once("close", resolve));
  const shell = {};
  t.after(async () => {
    // A shell that loses its terminal would go on to write its history.
    if (shell.pid && child.exitCode === null) process.kill(shell.pid, "SIGKILL");
    child.kill("SIGKILL");
    await ended;
    // A hook that threw would keep the later ones from ending their shells.
    await fs.promises.rm(home, { recursive: true, force: true }).catch((error) => t.diagnostic(error.message));
  });

  const record = path.join(home, "said");
  async function say(keys) {
    fs.writeFileSync(record, "");
    child.stdin.write(`${keys}\n`);
    const read = () => fs.readFileSync(record, "utf8");
    await until(`${name} takes ${keys}`, () => read().endsWith("\n")).catch((error) => {
      throw new Error(`${error.message}\n${screen}`);
    });
    return read().split("\t").slice(0, -1);
  }
  const [own] = await say(`${shells[name].said}; ${setup}; said ${name === "fish" ? "$fish_pid" : "$$"}`);
  shell.pid = Number(own);
  // Ctrl-A goes to the start of the line.
  return Object.assign((line) => say(`${line}\t\x01said `), { home });
}
