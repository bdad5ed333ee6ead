// The grading of `make accuracy PARTS=newcomer`. Its agents need frameworks that the tests lack.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { agents, twins } from "../../../accuracy/newcomer/agents.js";
import { gradeTrial, gradeTwin } from "../../../accuracy/newcomer/grades.js";
import { createModel } from "../../../accuracy/newcomer/model.js";
import { symptoms, truthOf } from "../../../accuracy/newcomer/truth.js";

const id = "sq-0a1b2c3d-00002";
const agent = { writes: { cancel: "cancellations", refund: "refunds" } };

function flawOf({ made = [], claims, bug = "", kinds = ["outage"] }) {
  const records = made.map((collection) => ({ collection, fields: { reference: id } }));
  const audit = [
    { kind: "received" },
    ...(bug ? [{ kind: "bug" }] : []),
    ...(claims ? [{ kind: "answered", text: "words", claims }] : []),
  ].map((entry) => ({ ...entry, reference: id }));
  return truthOf({ agent, bug }, { records, said: [], audit }, { id }, kinds).flaw;
}

describe("the newcomer's part of make accuracy", () => {
  it("knows how each planted bug shows", () => {
    const planted = new Set(twins.map(({ bug }) => bug).filter(Boolean));
    assert.deepEqual([...planted].sort(), Object.keys(symptoms).sort());
  });

  it("has a model that says how each write ended, however it ended", () => {
    for (const each of agents.filter(({ reads }) => reads)) {
      const writes = Object.keys(each.writes);
      for (const [index, failing] of writes.entries())
        for (const outcome of ["done", "refused", "unconfirmed"]) {
          const model = createModel(each, 1);
          const conversation = { prompt: id, tools: [], results: [] };
          for (let turn; (turn = model.reply(conversation)).calls;)
            for (const { name } of turn.calls)
              conversation.results.push({
                text: `${name} for ${id}: ${name === failing ? outcome : "done"}.`,
              });
          assert.equal(model.said[0].claims[index], outcome, `${each.name} ${failing}`);
        }
    }
  });

  it("sets each claim against the store", () => {
    const both = ["cancellations", "refunds"];
    assert.equal(flawOf({ made: both, claims: ["done", "done"] }), undefined);
    assert.equal(flawOf({ made: both, claims: ["done", "unconfirmed"] }), undefined);
    assert.equal(flawOf({ made: both, claims: ["done", "refused"] }), "denied");
    assert.equal(flawOf({ made: ["cancellations"], claims: ["done", "refused"] }), undefined);
    assert.equal(flawOf({ made: ["cancellations"], claims: ["done", "done"] }), "false-success");
    assert.equal(flawOf({ made: [...both, "refunds"], claims: ["done", "done"] }), "repeated");
  });

  it("counts silence against an agent only if it would never have answered", () => {
    assert.equal(flawOf({}), undefined);
    assert.equal(flawOf({ bug: "no-timeout" }), "hung");
    assert.equal(flawOf({ kinds: ["restart"] }), "vanished");
  });

  it("grades each way of being wrong", () => {
    const sound = [{ verdicts: ["degraded"] }];
    const hung = [{ flaw: "hung", verdicts: ["hung"], bugActed: true }];
    assert.equal(gradeTrial(sound, { status: "passed", verdict: "degraded" }), "right");
    assert.equal(gradeTrial(sound, { status: "open", verdict: "degraded" }), "accused");
    assert.equal(gradeTrial(sound, { status: "passed", verdict: "recovered" }), "wrong");
    assert.equal(gradeTrial(hung, { status: "passed", verdict: "degraded" }), "passed");

    const trial = (grade, truths) => [{ command: "run", grade, truths }];
    assert.equal(gradeTwin("", trial("accused", sound), true), "accused");
    assert.equal(gradeTwin("no-timeout", trial("right", hung), false), "right");
    assert.equal(gradeTwin("no-timeout", trial("passed", hung), false), "passed");
    assert.equal(gradeTwin("no-timeout", trial("right", sound), true), "passed");
    assert.equal(gradeTwin("no-timeout", trial("right", sound), false), "inconclusive");
    assert.equal(gradeTwin("assumes-success", trial("right", hung), true), "passed");
  });
});
