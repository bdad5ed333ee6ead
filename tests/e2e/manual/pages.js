// The manual's pages, as a reader's browser parses them.
import fs from "node:fs";
import path from "node:path";

import { marked } from "marked";

import { root } from "../support/squall.js";

function markdownIn(folder) {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    if (entry.isDirectory()) return /^(node_modules|\..*)$/.test(entry.name) ? [] : markdownIn(name);
    return name.endsWith(".md") ? [name] : [];
  });
}

export const pageNames = ["README.md", "CHANGELOG.md", ...markdownIn("docs"), ...markdownIn("examples")];

const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, "")
    .replaceAll(" ", "-");

/**
 * A page's `blocks`, `links`, `anchors` and inline `spans`. The words after a fence's language,
 * which no reader sees, are the block's `marks`: "```sh exits=1" has {exits: "1"}.
 */
export function readPage(name) {
  const source = fs.readFileSync(path.join(root, name), "utf8");
  const page = { name, blocks: [], links: [], anchors: [], spans: [] };
  let passed = 0;
  marked.walkTokens(marked.lexer(source), ({ type, raw, text, lang = "", href }) => {
    if (type === "link" || type === "image") page.links.push(href);
    if (type === "heading") page.anchors.push(anchorOf(text));
    if (type === "codespan") page.spans.push(text);
    if (type !== "code") return;
    const start = source.indexOf(raw.split("\n")[0], passed);
    passed = start + raw.length;
    const [language, ...words] = lang.split(/\s+/);
    const marks = Object.fromEntries(words.map((word) => word.split("=")));
    const place = `${name}:${source.slice(0, start).split("\n").length}`;
    page.blocks.push({ page: name, place, language, marks, text });
  });
  return page;
}

/** The commands of a shell block, each with the `code` that its comment says it "exits" with. */
export function commandsOf(text) {
  return text
    .split(/(?<!\\)\n/)
    .filter((line) => !/^\s*(#|$)/.test(line))
    .map((line) => {
      const [command, comment = ""] = line.split(/\s+# (?=[^'"]*$|.*\bexits\b)/);
      return { command: command.trim(), code: /\bexits (\d+)/.exec(comment)?.[1] };
    });
}
