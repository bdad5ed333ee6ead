// Usage: node check-includes.js [ROOT]
// Holds src/ to the table of folders in docs/architecture.md: which other folders each may use, and
// which libraries' headers it may include.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const TABLE = "docs/architecture.md";
// Standard and system headers, and the libraries that every folder uses.
const COMMON = /^([a-z_]+|(sys|arpa|netinet|linux)\/\w+\.h|fmt\/.*|boost\/(json|describe)\/.*)$/;
const POSIX = /^(dirent|dlfcn|elf|fcntl|malloc|netdb|poll|pthread|pwd|sched|semaphore|termios|unistd)\.h$/;

const root = process.argv[2] ?? ".";
const read = (path) => readFileSync(join(root, path), "utf8");
const quoted = (cell) => [...cell.matchAll(/`([^`]+)`/g)].map(([, word]) => word);

function folderRules() {
  const [, rows = ""] = read(TABLE).match(/^\| Folder \|.*\n\|[-|]+\n((?:\|.*\n)+)/m) ?? [];
  const rules = new Map();
  for (const row of rows.split("\n").filter(Boolean)) {
    const [, name, , uses, libraries] = row.split("|");
    rules.set(quoted(name)[0], { uses: quoted(uses), libraries: quoted(libraries) });
  }
  return rules;
}

const filesIn = (folder) =>
  readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(join(folder, entry.name)) : [join(folder, entry.name)],
  );

function* breachesIn(path, folder, rules) {
  const { uses, libraries } = rules.get(folder);
  const forbidden = (other) => rules.has(other) && ![folder, "base", ...uses].includes(other);
  for (const [index, line] of read(path).split("\n").entries()) {
    const place = `${path}:${index + 1}`;
    const [, own] = line.match(/^\s*#\s*include\s*"([^"]+)"/) ?? [];
    const [, outside] = line.match(/^\s*#\s*include\s*<([^>]+)>/) ?? [];
    if (own?.includes("..")) yield `${place}: name ${own} from src/`;
    if (own && forbidden(own.split("/")[0])) yield `${place}: ${folder} may not include ${own}`;
    if (outside && !COMMON.test(outside) && !POSIX.test(outside)) {
      if (!libraries.some((start) => outside.startsWith(start)))
        yield `${place}: ${folder} may not include <${outside}>`;
      else if (path.endsWith(".h")) yield `${place}: <${outside}> belongs in a .cpp file`;
    }
    // A name can also arrive through another folder's header.
    const code = line.replace(/"(?:[^"\\]|\\.)*"/g, "").replace(/\/\/.*/, "");
    for (const [, other] of code.matchAll(/(?<![\w:])(?:squall::)?(\w+)::/g))
      if (forbidden(other)) yield `${place}: ${folder} may not use ${other}::`;
  }
}

function* breaches() {
  const rules = folderRules();
  const folders = readdirSync(join(root, "src"));
  const above = [];
  for (const [folder, { uses }] of rules) {
    if (!folders.includes(folder)) yield `${TABLE}: there is no src/${folder}`;
    for (const other of uses.filter((name) => !above.includes(name)))
      yield `${TABLE}: ${folder} may use only folders above it, and ${other} is not`;
    above.push(folder);
  }
  for (const folder of folders) {
    if (!rules.has(folder)) yield `${TABLE}: the table has no row for src/${folder}`;
    else
      for (const path of filesIn(join("src", folder)))
        if (/\.(h|cpp)$/.test(path)) yield* breachesIn(path, folder, rules);
  }
}

for (const breach of breaches()) {
  console.error(breach);
  process.exitCode = 1;
}
