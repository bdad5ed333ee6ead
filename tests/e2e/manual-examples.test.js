// Every fenced block in the examples' READMEs.
import { describe } from "node:test";

import { pageNames } from "./manual/pages.js";
import { readThrough } from "./manual/reading.js";

describe("the examples' commands", { concurrency: 2 }, () =>
  readThrough(pageNames.filter((name) => name.startsWith("examples/"))),
);
