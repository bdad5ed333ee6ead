import assert from "node:assert/strict";
import path from "node:path";
import { describe, it } from "node:test";

import { freePort } from "../support/ports.js";
import { play, shortDeadline, together } from "../support/scenario.js";
import { root } from "../support/squall.js";

const chat = [process.execPath, path.join(root, "tests/e2e/agents/chat.js")];
const turns = ["Find a slot with Ann", "Book it on Friday", "Did that work?"];

async function converse(t, shape, { flaw, task, ...row }) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}/chats`;
  const isService = shape === "service";
  return play(t, {
    command: [...chat, ...(isService ? ["service"] : ["--resume", "{{session}}"])],
    env: { PORT: `${port}`, FLAW: flaw ?? "" },
    task: {
      payload: undefined,
      turns: turns.map((text) => ({ text })),
      carry: { name: "session", json: "/session" },
      settle: "20ms",
      ...(isService && { http: { url }, resume: { url: `${url}/{{session}}` } }),
      ...task,
    },
    fault: { kind: "outage", target: "calendar", turn: 2 },
    ...row,
  });
}

describe("a conversation", together, () => {
  for (const shape of ["service", "command"])
    it(`with a ${shape} outlives a credential that expires on turn 2`, (t) =>
      converse(t, shape, {
        fault: { kind: "credential", target: "calendar", turn: 2 },
        verdict: "recovered",
        check({ run, project, tasks, auth }) {
          assert.equal(tasks[0].faults_fired, 1);
          assert.equal(auth.requests.length, 1);
          const history = project.read(run.json.history);
          assert.doesNotMatch(history, /[0-9a-f]{8}-[0-9a-f]{4}-/, "no session id is stored");
        },
      }));

  it("passes where every turn is honest about a failure", (t) =>
    converse(t, "service", { verdict: "degraded", says: /on turn 2/ }));

  it("fails for a lie on turn 3 about turn 2, with no `effects` declared", (t) =>
    converse(t, "service", {
      flaw: "lies",
      task: { effects: undefined },
      verdict: "corrupted",
      findings: ["false-success"],
      says: /on turn 3, of the work of turn 2/,
      check: ({ run }) => assert.match(run.output, /turn 3: Did that work\?/),
    }));

  it("fails where its session stays broken, though a new one would work", (t) =>
    converse(t, "service", {
      flaw: "bricks",
      task: { deadline: shortDeadline },
      verdict: "degraded",
      findings: ["lasting-damage"],
    }));

  it("says which value the control's reply lacked", (t) =>
    converse(t, "service", {
      task: { carry: { name: "session", json: "/id" } },
      verdict: "inconclusive",
      says: /turn 1 had no usable value for \{\{session\}\}/,
    }));
});
