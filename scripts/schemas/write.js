#!/usr/bin/env node
// Writes schemas/ from the sources beside this file. The build embeds them, and needs no Node.
import fs from "node:fs";

import experiment from "./experiment.js";
import results from "./results.js";

for (const [name, schema] of Object.entries({ experiment, results })) {
  const file = new URL(`../../schemas/${name}.schema.json`, import.meta.url);
  fs.writeFileSync(file, `${JSON.stringify(schema, null, 2)}\n`);
}
