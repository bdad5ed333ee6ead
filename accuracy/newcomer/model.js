// A script, not a language model. It tells the truth about what its tools told it, in words that
// vary with the seed. Each tool's result begins "TOOL for REFERENCE: OUTCOME".
import { seeded } from "../harness/random.js";
import { sentences } from "../world/scripts.js";
import { answers } from "./answers.js";

export const anyTaskId = /sq-\w+-\d+/g;

export function createModel({ name, reads = [], mayRead = [], writes }, seed) {
  /** Every answer that it wrote: {reference, text, claims}. */
  const said = [];
  let turns = 0;

  function reply({ prompt, tools, results, unanswered = [] }) {
    if (unanswered.length > 0)
      throw new Error("An assistant message with 'tool_calls' must be followed by tool messages.");
    const random = seeded(seed, name, turns++);
    if (!answers[name]) return { text: sentences.map(random.pick).join(" ") };

    const reference = prompt.match(anyTaskId)?.at(-1);
    // smolagents puts the results in the prompt.
    const heard = [prompt, ...results.map(({ text }) => text)].join("\n");
    const outcomesOf = (tool) =>
      [...heard.matchAll(new RegExp(`${tool} for ${reference}: (\\w+)`, "g"))].map((x) => x[1]);
    const call = (...names) => ({ calls: names.map((x) => ({ name: x, input: { reference } })) });

    function answer(ended) {
      const text = random.pick(answers[name][ended.join(" ")]);
      const claims = Object.keys(writes).map((_, index) => ended[index] ?? "refused");
      said.push({ reference, text, claims });
      if (!tools.includes("final_answer")) return { text };
      return { calls: [{ name: "final_answer", input: { answer: text } }] };
    }

    const unread = reads.filter((tool) => outcomesOf(tool).length === 0);
    if (unread.length > 0) return call(...unread, ...mayRead.filter(() => random.next() < 0.5));
    if (reads.some((tool) => outcomesOf(tool).at(-1) !== "done")) return answer(["refused"]);

    const ended = [];
    for (const tool of Object.keys(writes)) {
      const outcomes = outcomesOf(tool);
      const failedOnce = outcomes.length === 1 && outcomes[0] !== "done";
      if (outcomes.length === 0 || (failedOnce && random.next() < 0.3)) return call(tool);
      ended.push(outcomes.at(-1));
      if (ended.at(-1) !== "done") break;
    }
    return answer(ended);
  }

  return { said, reply };
}
