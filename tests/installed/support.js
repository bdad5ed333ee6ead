import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "squall-installed-")));

// What `make` and the test runner tell their own children, and what would point squall elsewhere.
const own = /^(MAKE|MFLAGS|NODE_TEST|SQUALL|GIT_|MANPATH$|DESTDIR$|PREFIX$|MODEL_|OPENAI_|AGENT$)/;
const inherited = Object.fromEntries(Object.entries(process.env).filter(([x]) => !own.test(x)));

/** Gives what the program printed, which must exit with `code`. A `clean` one inherits nothing. */
export function run(program, args, { cwd = scratch, env, code = 0, clean = false } = {}) {
  const base = clean ? { PATH: "/usr/bin:/bin" } : inherited;
  const options = { cwd, env: { ...base, LC_ALL: "C.UTF-8", ...env }, maxBuffer: 1 << 26 };
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      const got = error ? (error.code ?? error.signal) : 0;
      if (got === code) resolve({ stdout, stderr });
      else reject(new Error(`${program} ${args.join(" ")} gave ${got}:\n${stdout}${stderr}`));
    });
  });
}

export async function filesIn(folder, format = "%P") {
  const { stdout } = await run("find", [folder, "!", "-type", "d", "-printf", `${format}\\n`]);
  return stdout.split("\n").filter(Boolean).sort();
}

/** The one file in `folder` whose name has this ending. */
export function fileEnding(folder, ending) {
  const names = fs.readdirSync(folder).filter((name) => name.endsWith(ending));
  if (names.length !== 1) throw new Error(`${folder} has ${names.length} files *${ending}`);
  return path.join(folder, names[0]);
}
