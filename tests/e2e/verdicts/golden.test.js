// The accuracy corpus's saved histories must give the verdicts that they gave.
import assert from "node:assert/strict";
import { test } from "node:test";

import { histories, judged, savedResults } from "../../golden/golden.js";
import { binary, project } from "../support/squall.js";

const saved = savedResults();

test("every golden history has a saved result", () => {
  const names = saved.map(({ name }) => name);
  assert.deepEqual(names, histories);
});

for (const expected of saved)
  test(`${expected.name} is still ${expected.verdict}`, async (t) => {
    assert.deepEqual(await judged(binary, expected.name, project(t).path(".")), expected);
  });
