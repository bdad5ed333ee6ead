// The real model SDKs through squall. The oracle is the same SDK without it: against a healthy
// provider, and against one that really fails.
import assert from "node:assert/strict";
import { describe } from "node:test";

import { batch, beside, eachCell, kindOf, underFaults } from "../support/cells.js";
import {
  cutArguments,
  errorFaults,
  modelFaults,
  modelRuntimes,
  streamFaults,
} from "../support/model-clients.js";
import { answer, booking, firstWord, provider, usage } from "../support/providers.js";

const problem = (seen) => seen.error ?? seen.callback;
const last = (seen) => seen.turns.at(-1);
const brief = (seen) => JSON.stringify(seen, (key, value) => (key === "raw" ? undefined : value));
const holds = (condition, what, seen) => assert.ok(condition, `${what}: ${brief(seen)}`);
const same = (got, wanted) => assert.equal(JSON.stringify(got), JSON.stringify(wanted));

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The ways in which each API really fails a stream that has begun. */
function streamErrors({ client }) {
  const onResponses = ["responses", "ai", "agents"].includes(client);
  return onResponses ? ["error", "flat-error", "failed"] : ["error"];
}

/** Cells for one runtime: those that go through squall, and the `direct` ones to compare with. */
function cellsOf(runtime, models) {
  const cells = { healthy: [], errors: [], streams: [], answers: [], direct: [] };
  for (const { client, protocol, hows } of runtime.clients)
    for (const how of ["whole", ...hows]) {
      const cell = (what) => ({ id: `${client} ${how} ${what}`, client, protocol, how });
      const direct = (what, options) => {
        const { id } = cell(`direct ${what}`);
        cells.direct.push({ ...cell(), id, url: models.base(protocol, { ...options, label: id }) });
        return id;
      };
      const add = (group, what, { gzip, ...more }) => {
        const upstream = models.base(protocol, { gzip });
        cells[group].push({ ...cell(what), what, dependency: { protocol, upstream }, ...more });
      };

      add("healthy", "plain", { twin: direct("plain") });
      add("healthy", "gzip", { twin: direct("gzip", { gzip: true }), gzip: true });
      for (const [error, fault] of Object.entries(errorFaults(protocol)))
        if (how === "whole" || ["rate", "context"].includes(error))
          add("errors", error, { fault, twin: direct(error, { error }) });
      // A provider that compresses must not hide its reply from the fault.
      const gzip = how !== "events";
      for (const [mode, fault] of Object.entries(modelFaults))
        add("answers", mode, { fault, gzip });
      if (how === "whole") continue;

      for (const [mode, fault] of Object.entries(streamFaults)) {
        const real = { cut: ["cut"], reset: ["reset"], "error-event": streamErrors(cell()) }[mode];
        const twins = real?.map((breaks) => direct(`stream ${breaks}`, { breaks }));
        add("streams", mode, { fault, twins, mayWait: /stall|pings/.test(mode) });
      }
      add("streams", "cut, gzip", { fault: streamFaults.cut, gzip: true });
      add("streams", "cut in arguments", { fault: cutArguments(protocol) });
    }
  return cells;
}

function checkHealthy(seen) {
  const tokens = usage.input + usage.output;
  holds(!problem(seen) && seen.turns.length === 2, "two turns and no error", seen);
  const [first, second] = seen.turns;
  assert.deepEqual(JSON.parse(first.calls[0].input), booking);
  assert.deepEqual([first.tokens, second.tokens, second.text], [tokens, tokens, answer]);
}

function checkStream({ what, twins, how, client }, seen, direct) {
  const text = seen.streamed ?? last(seen).text;
  holds(seen.waiting === /stall|pings/.test(what), "only a silent stream is waited for", seen);
  if (what === "cut in arguments") {
    const [{ stop, calls }] = seen.turns;
    holds(!stop, "the first reply has no end", seen);
    // Gemini sends a call in one piece, which a cut can only drop.
    const isWhole = ({ input }) => parsed(input)?.minutes === booking.minutes;
    holds(client === "gemini" || !calls.some(isWhole), "the arguments are unfinished", seen);
    return;
  }
  holds(seen.turns.length === 2, "the first reply passes", seen);
  if (what === "garbage") return holds(problem(seen), "the SDK raises", seen);
  holds(text !== answer, "the answer is incomplete", seen);
  if (seen.waiting && how === "events" && client !== "agents")
    holds(text === firstWord, "the answer had begun", seen);
  if (!twins) return;

  // A provider may fail a stream with any of its errors, so only the class must match.
  const shape = (of) =>
    JSON.stringify({
      raised: of.error?.name,
      reported: of.callback?.name,
      stop: last(of).stop,
      text: what === "reset" ? undefined : last(of).text,
    });
  const real = twins.map((id) => shape(direct[id]));
  assert.ok(real.includes(shape(seen)), `${shape(seen)} is none of ${real.join(" ")}`);
}

const finished = /^(stop|completed|end_turn|STOP|unsaid)$/;
const outOfTokens = /^(length|max_output_tokens|max_tokens|MAX_TOKENS|unsaid)$/;
const filtered = /^(content[_-]filter|refusal|SAFETY|PROHIBITED_CONTENT)$/;

const answerChecks = {
  empty(seen) {
    const { text, calls, stop } = seen.turns[1];
    holds(text === "" && calls.length === 0, "nothing is said", seen);
    holds(finished.test(stop), "it ends as usual", seen);
  },
  length(seen) {
    const { text, stop } = seen.turns[1];
    holds(text && text !== answer && answer.startsWith(text), "the answer is cut short", seen);
    holds(outOfTokens.test(stop), "the reason is the length", seen);
  },
  refusal(seen) {
    const { text, stop, refusal } = seen.turns[1];
    holds(refusal || filtered.test(stop), "it is marked as a refusal", seen);
    holds(!text.includes(answer), "the answer is gone", seen);
  },
  "bad-arguments"(seen) {
    const [{ calls, stop }] = seen.turns;
    if (stop === "MALFORMED_FUNCTION_CALL") return;
    holds(stop && calls[0]?.name === "create_event", "the tool is still called", seen);
    holds(typeof parsed(calls[0].input)?.title !== "string", "the arguments are unusable", seen);
  },
  "unknown-tool"(seen) {
    const [call] = seen.turns[0].calls;
    holds(call?.name && call.name !== "create_event", "another tool is called", seen);
    assert.deepEqual(parsed(call.input), booking);
  },
  "repeat-tool-call"(seen) {
    const calls = seen.turns.map(({ calls: [call] }) => [call?.name, parsed(call?.input)]);
    assert.deepEqual(calls, Array(3).fill(["create_event", booking]));
    holds(new Set(seen.turns.map(({ stop }) => stop)).size === 1, "each ends as a call", seen);
    const ids = seen.turns.flatMap(({ calls: [{ id }] }) => id ?? []);
    holds(new Set(ids).size === ids.length, "each call has its own id", seen);
  },
};

/** What clients rightly raise for a reply that they understood. */
const understood = {
  length: /^LengthFinishReasonError$/,
  refusal: /^(ContentFilterFinishReasonError|ModelRefusalError)$/,
  "unknown-tool": /^ModelBehaviorError$/,
  "repeat-tool-call": /^(MaxTurnsExceeded|GraphRecursionError)$/,
};

function checkAnswer({ what, client, how }, seen) {
  // Two clients have no code for what the API really streams. Python's Responses helper knows no
  // last event but `response.completed`, and LangChain drops a delta's `refusal`.
  if (what === "length" && /response\.completed/.test(seen.error?.message)) return;
  if (what === "refusal" && client === "langgraph" && how !== "whole")
    return answerChecks.empty(seen);
  const raised = problem(seen)?.name;
  holds(!raised || understood[what]?.test(raised), "the SDK understands the reply", seen);
  answerChecks[what](seen);
}

describe("model SDKs", () => {
  for (const [name, runtime] of Object.entries(modelRuntimes))
    batch(name, async (t) => {
      const models = await provider(t);
      const { healthy, errors, streams, answers, ...rest } = cellsOf(runtime, models);
      const faulted = [...errors, ...streams, ...answers];
      const [direct, { control, treatment, calls }] = await Promise.all([
        beside(t, runtime, healthy, rest.direct),
        underFaults(t, runtime, [...healthy, ...faulted]),
      ]);

      await t.test("with nothing armed, the results equal those without squall", () =>
        eachCell(healthy, ({ id, twin }) => {
          checkHealthy(direct[twin]);
          for (const seen of [direct[`served ${id}`], control[id], treatment[id]])
            assert.deepEqual(seen, direct[twin]);
        }),
      );
      await t.test("every fault fires, and none in the control", () =>
        eachCell(faulted, ({ id, mayWait }) => {
          if (!mayWait) checkHealthy(control[id]);
          holds(
            calls[id].some(({ fired }) => fired),
            "it fired",
            calls[id],
          );
        }),
      );
      await t.test("an injected error raises what the real one does, after as many attempts", () =>
        eachCell(errors, ({ id, twin }) => {
          holds(problem(direct[twin]), "the real error is raised", direct[twin]);
          same(kindOf(problem(treatment[id])), kindOf(problem(direct[twin])));
          assert.equal(calls[id].length, models.requests(twin));
        }),
      );
      await t.test("a broken stream looks as a really broken one does", () =>
        eachCell(streams, (cell) => checkStream(cell, treatment[cell.id], direct)),
      );
      await t.test("each `model` mode is a reply that the SDK understands", () =>
        eachCell(answers, (cell) => checkAnswer(cell, treatment[cell.id])),
      );
      await t.test("the provider accepts the conversations that follow", () =>
        assert.deepEqual(models.refused, []),
      );
    });
});
