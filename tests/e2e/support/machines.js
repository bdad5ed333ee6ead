// Ways to run squall as it runs on other machines: as an ordinary user, and as Docker allows.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { after } from "node:test";

import { clientFile } from "./cells.js";
import { binary, project } from "./squall.js";

/** A folder that any user can read, until the file's tests end. */
export const tools = project({ after });
fs.chmodSync(tools.folder, 0o755);

/** A program that runs its arguments with that system call denied, and those that Docker denies. */
export function denying(call) {
  if (!tools.has(call)) execFileSync("cc", [`-DDENIED=SYS_${call}`, "-o", tools.path(call), clientFile("deny.c")]);
  return tools.path(call);
}

function asOrdinaryUser(folder) {
  if (process.getuid() !== 0) return [binary];
  if (!tools.has("squall")) fs.copyFileSync(binary, tools.path("squall"));
  execFileSync("chown", ["-R", "65534:65534", folder.folder]);
  return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", tools.path("squall")];
}

/** Each makes the project's `start`, and so all its ways to run squall, do so on such a machine. */
export const machines = Object.fromEntries(
  Object.entries({
    "as the user of the tests": () => [binary],
    "as an ordinary user": asOrdinaryUser,
    "as Docker allows": (folder) => [denying("unshare"), ...asOrdinaryUser(folder)],
  }).map(([name, command]) => [
    name,
    (folder) => {
      const [[program, ...words], start] = [command(folder), folder.start];
      folder.start = (args, options) => start([...words, ...args], { ...options, program });
      return folder;
    },
  ]),
);
