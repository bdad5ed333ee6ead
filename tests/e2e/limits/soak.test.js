// A short soak, and proof that each of the soak's checks can fail. `make soak` runs the long one.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { gaps, growth, harm } from "../../soak/complaints.js";
import { maxTasks } from "../../soak/plan.js";
import { patienceFor, soak } from "../../soak/soak.js";
import { keys, trial } from "../support/gateway.js";

const seconds = 15;
trial(
  "no untreated request fails in a short soak, and no descriptor is left open",
  (t) => soak(t, { seconds, seed: 1, say: (line) => t.diagnostic(line) }),
  patienceFor(seconds),
);

describe("the soak complains", () => {
  const task = (id, faults_fired = 1) => ({ id, faults_fired });
  const sound = {
    failures: [{ key: "a" }],
    runs: [{ name: "reset", treated: [task("a"), task("b", 0)] }],
    volunteers: new Set(["a", "b", "control"]),
    counts: { reloads: 1 },
  };

  it("of a failure in any task but one that was faulted", () => {
    assert.deepEqual(harm(sound), []);
    for (const key of [undefined, "control", "b"])
      assert.match(`${harm({ ...sound, failures: [{ key }] })}`, /an untreated request failed/);
  });

  it("of a result that excuses too much", () => {
    assert.match(`${harm({ ...sound, volunteers: new Set(["b"]) })}`, /^a was treated/);
    const treated = ["a", ...keys(maxTasks, "sq-")].map((id) => task(id));
    assert.deepEqual(harm({ ...sound, runs: [{ name: "it", treated }] }), ["it passed its cap"]);
  });

  it("when nothing was put to the test", () => {
    assert.deepEqual(gaps(sound, ["reloads"], ["reset"]), []);
    for (const lack of [{ failures: [] }, { runs: [] }])
      assert.deepEqual(gaps({ ...sound, ...lack }, [], []), ["no client ever met a fault"]);
    assert.match(`${gaps(sound, ["Redis"], ["hang"])}`, /hang never fired.*Redis/);
  });

  it("of memory that climbs, but not of a spike", () => {
    const minutes = (at) => Array.from({ length: 420 }, (_, second) => 20e6 + at(second));
    assert.deepEqual(growth(minutes((second) => (second > 400 ? 30e6 : 0))), []);
    assert.match(`${growth(minutes((second) => second * 10_000))}`, /memory grew/);
  });
});
