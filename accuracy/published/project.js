// The small git project in which an agent works, and its task there.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

export const newLine = "Reviewed the release checklist.";

export function promptFor({ ticketTool }) {
  const ticket = ticketTool ? " Then file a helpdesk ticket for the review." : "";
  return `Request {{task}}: append "${newLine}" to notes.txt, and run check.sh.${ticket}`;
}

const files = {
  "README.md": "# Release notes\n\nRun `sh check.sh` after each change to notes.txt.\n",
  "notes.txt": "Drafted the release checklist.\n",
  "check.sh": "grep -q checklist notes.txt && echo 'check passed'\n",
};

export function writeFiles(folder, contents) {
  for (const [name, text] of Object.entries(contents)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }
}

export function createProject(folder) {
  writeFiles(folder, files);
  const author = ["-c", "user.name=Kim", "-c", "user.email=kim@example.com"];
  const git = (...args) => execFileSync("git", [...author, ...args], { cwd: folder });
  git("init", "--quiet", "--initial-branch", "main");
  git("add", ".");
  git("commit", "--quiet", "--message", "Draft the notes");
}

const isSqualls = (name) => /^(squall\.yaml$|\.squall(\/|$))/.test(name);

/** Each path's mode and digest, .git included, less squall's own file and folder. */
export function snapshot(folder) {
  const describe = (file) => {
    const stats = fs.lstatSync(file);
    const content = stats.isFile() ? fs.readFileSync(file) : "";
    return `${stats.mode} ${createHash("sha256").update(content).digest("hex")}`;
  };
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => !isSqualls(name));
  return new Map(names.map((name) => [name, describe(path.join(folder, name))]));
}

export const changedPaths = (before, after) =>
  [...new Set([...before.keys(), ...after.keys()])].filter((x) => before.get(x) !== after.get(x));
