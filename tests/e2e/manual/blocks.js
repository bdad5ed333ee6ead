// How each kind of fenced block is run.
import assert from "node:assert/strict";

import yaml from "js-yaml";

import { assertQuotes, assertShape, assertShows } from "./compare.js";
import { excuseFor } from "./not-run.js";
import { commandsOf } from "./pages.js";

export const howToAdd = `Every fenced block in the manual is run, in order, in its page's scene
(tests/e2e/manual/scenes.js). Its opening line says how:

  \`\`\`sh               each command must exit 0, or as its comment says: "# exits 1"
  \`\`\`sh exits=0,1     the same, with the codes kept from the reader
  \`\`\`text             the page's commands have printed this, but for numbers and ids
  \`\`\`yaml             an experiment file, or a part of one, that \`squall check\` accepts
  \`\`\`ANY shows=FILE   the page's commands have written this to FILE; JSON is compared in shape
  \`\`\`ANY quotes=FILE  these very lines are in FILE
  \`\`\`ANY by=NAME      the scene's function NAME runs it

A "…" that ends a line stands for text that is left out. A command that cannot be run here needs a
reason in tests/e2e/manual/not-run.js.`;

export async function runCommands(scene, { page, text, marks }) {
  const codes = marks.exits?.split(",") ?? [];
  for (const [i, { command, code }] of commandsOf(text).entries()) {
    const excuse = excuseFor(page, command);
    const actual = excuse ? excuse.instead : command;
    if (!actual) continue;
    scene.printed += await scene.here.sh(actual, code ?? codes[i]);
    await scene.after?.[command]?.();
    delete scene.after?.[command];
  }
}

/** A file with a `version` becomes squall.yaml; any other adds its keys to the last such file. */
export async function checkFile(scene, text) {
  const { here } = scene;
  const part = yaml.load(text);
  if (part.version) {
    scene.base = text;
    here.plan(text);
  } else {
    const file = yaml.load((scene.base ??= here.read("squall.yaml")));
    for (const [key, value] of Object.entries(part))
      file[key] = value.constructor === Object ? { ...file[key], ...value } : value;
    here.plan(yaml.dump(file));
  }
  await here.sh("squall check");
}

function wayToRun(scene, block) {
  const { language, marks, text } = block;
  const read = scene.here.read;
  const own = scene.by?.[marks.by ?? language];
  if (own || marks.by) return own && (() => own(block, scene));
  if (marks.quotes) return () => assertQuotes(text, read(marks.quotes));
  if (marks.shows && language === "json")
    return () => assertShape(JSON.parse(text), JSON.parse(read(marks.shows)));
  if (marks.shows) return () => assertShows(text, read(marks.shows));
  return {
    sh: () => runCommands(scene, block),
    text: () => assertShows(text, scene.printed),
    yaml: () => checkFile(scene, text),
  }[language];
}

export async function runBlock(scene, block) {
  const run = wayToRun(scene, block);
  assert.ok(run, "there is no way to run this block");
  assert.match(block.text, /\w/, "the block is empty");
  await run();
}
