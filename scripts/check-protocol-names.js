// Usage: node check-protocol-names.js [ROOT]
// Refuses a protocol's name in the identifiers, includes, string literals and file names of src/,
// outside protocols/ and cli/. Other folders must ask a protocol's row for a trait or a hook.
// Comments may name a protocol as an example.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const MAY_NAME = ["protocols", "cli"];
// HTTP is also the transport of the relay's fast path, the admin API and the commons. "tcp" is the
// word for sockets. models/ holds what the model providers share.
const COMMON_WORDS = ["http", "tcp", "models"];
// These keep squall's own records in such a server, which has nothing to do with any dependency.
const CLIENTS_OF = { postgres: ["ledger", "fleet", "commons", "gateway"] };
// A header and a variable that other programs define, and that shared code keeps in lists.
const FOREIGN_NAMES = /sec-websocket|GRPC_DEFAULT_SSL_ROOTS_FILE_PATH/g;
// A raw string, a string, a character, or a comment. The first to begin hides the others within it.
const LITERAL_OR_COMMENT =
  /R"(\w*)\([^]*?\)\1"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|(\/\/.*|\/\*[^]*?\*\/)/g;

const root = process.argv[2] ?? ".";
const entriesIn = (folder) => readdirSync(join(root, folder), { withFileTypes: true });
const foldersIn = (folder) =>
  entriesIn(folder).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));
const filesIn = (folder) =>
  entriesIn(folder).flatMap((entry) =>
    entry.isDirectory() ? filesIn(join(folder, entry.name)) : [join(folder, entry.name)],
  );

const withoutComments = (source) =>
  source.replace(LITERAL_OR_COMMENT, (text, _, comment) =>
    comment ? text.replace(/[^\n]/g, "") : text,
  );

// A name counts as a whole word of a snake_case or CamelCase identifier, in any letter case, so
// "memcpy" does not name MCP. It also counts with a final "s", as in the URL scheme "amqps".
function names(text, name) {
  const unescaped = text.replace(/\\[a-z]/g, " ").replace(FOREIGN_NAMES, " ");
  return [name, `${name}s`].some((word) =>
    [...unescaped.matchAll(new RegExp(word, "gi"))].some(
      ({ index }) =>
        isWordBoundary(unescaped, index) && isWordBoundary(unescaped, index + word.length),
    ),
  );
}

function isWordBoundary(text, at) {
  const around = (text[at - 1] ?? " ") + text.slice(at, at + 2).padEnd(2);
  return /^([^a-zA-Z]|.[^a-zA-Z]|[a-z][A-Z]|[A-Z][A-Z][a-z])/.test(around);
}

function* breaches() {
  const protocols = foldersIn("src/protocols").filter((name) => !COMMON_WORDS.includes(name));
  const folders = foldersIn("src").filter((folder) => !MAY_NAME.includes(folder));
  for (const path of folders.flatMap((folder) => filesIn(join("src", folder)))) {
    if (!/\.(h|cpp)$/.test(path)) continue;
    const lines = withoutComments(readFileSync(join(root, path), "utf8")).split("\n");
    const places = [[path, path], ...lines.map((line, index) => [`${path}:${index + 1}`, line])];
    const banned = protocols.filter((name) => !CLIENTS_OF[name]?.includes(path.split("/")[1]));
    for (const [place, text] of places)
      for (const name of banned.filter((protocol) => names(text, protocol)))
        yield `${place}: only protocols/ and cli/ may name ${name}; use a trait or a hook of its row`;
  }
}

for (const breach of breaches()) {
  console.error(breach);
  process.exitCode = 1;
}
