// The code in docs/findings.md: {id: {python, ts}}.
import { readFileSync } from "node:fs";

const page = readFileSync(new URL("../docs/findings.md", import.meta.url), "utf8");

export const snippets = {};
for (const entry of page.split(/^### /m).slice(1))
  for (const [, language, code] of entry.matchAll(/^```(\w+)\n([^]*?)^```/gm))
    (snippets[entry.split("\n")[0]] ??= {})[language] = code;
