// Every fenced block in the examples' READMEs.
import { describe } from "node:test";

import { pageNames } from "./pages.js";
import { readThrough } from "./reading.js";

describe("the examples' commands", { concurrency: 2 }, () =>
  readThrough(pageNames.filter((name) => name.startsWith("examples/"))),
);
