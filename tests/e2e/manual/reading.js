import assert from "node:assert/strict";
import { it } from "node:test";
import { fileURLToPath } from "node:url";

import { binary, project } from "../support/squall.js";
import { hostsFile, isolated } from "./network.js";
import { readPage } from "./pages.js";
import { sequels } from "./scenes.js";

const script = fileURLToPath(new URL("read-through.js", import.meta.url));

/** One test for each of these pages that has a block, in a process and a network of its own. */
export function readThrough(names) {
  const carriedOn = Object.values(sequels).flat();
  for (const name of names) {
    if (carriedOn.includes(name) || readPage(name).blocks.length === 0) continue;
    it([name, ...(sequels[name] ?? [])].join(", "), async (t) => {
      const { code, output } = await project(t, undefined, { hosts: hostsFile }).squall(
        isolated(process.execPath, script, name),
        { program: "unshare", env: { SQUALL: binary }, timeout: 600_000 },
      );
      assert.ok(code === 0, output);
    });
  }
}
