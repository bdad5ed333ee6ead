// Usage: read-through.js PAGE
// Runs a page's blocks in its scene, and then those of the pages that carry on from it.
import assert from "node:assert/strict";

import { howToAdd, runBlock } from "./blocks.js";
import { readPage } from "./pages.js";
import { sceneOf, sequels } from "./scenes.js";
import { terminal } from "./shell.js";

const name = process.argv[2];
const cleanups = [];
const t = { after: (cleanup) => cleanups.push(cleanup) };
let place = `${name}, while its scene was set`;

try {
  const here = terminal(t);
  const scene = { here, printed: "", ...(await sceneOf(name)(t, here)) };
  for (const page of [name, ...(sequels[name] ?? [])]) {
    for (const block of readPage(page).blocks) {
      place = block.place;
      await runBlock(scene, block);
    }
  }
  place = `${name}, after its last block`;
  const [unmet] = Object.keys(scene.after ?? {});
  assert.ok(!unmet, `the scene expects the command \`${unmet}\``);
  await scene.end?.();
  await here.stopServers();
} catch (error) {
  console.error(`${place}: ${error.code === "ERR_ASSERTION" ? error.message : error.stack}`);
  console.error(`\n${howToAdd}`);
  process.exitCode = 1;
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
