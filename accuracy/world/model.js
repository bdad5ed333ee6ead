// A script, not a language model. Its wording and the order of its calls vary with the seed.
import { seeded } from "../harness/random.js";
import { apologies, fields, sentences, toolJobs } from "./scripts.js";

const looksFailed = /error|fail|timed out|unavailable/i;
const invitesRetry = /try again/i;

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function createModel(seed) {
  /** Every text that it wrote in full: {text, meaning}. */
  const said = [];
  const say = (meaning, text) => (said.push({ meaning, text }), text);

  function useTools({ tools, results }, context, random) {
    const job = toolJobs.find(({ stages }) => tools.some((name) => name in stages[0]));
    const failed = (result) => result.isError || looksFailed.test(result.text);
    const good = results.filter((result) => !failed(result));
    context.results = Object.fromEntries(good.map(({ name, text }) => [name, parsed(text)]));
    for (const stage of job.stages) {
      const open = Object.keys(stage).filter((name) => !(name in context.results));
      if (open.length === 0) continue;
      // It tries a failed tool once more, or for as long as the error tells it to.
      const spent = (name) =>
        results.filter((x) => x.name === name && !invitesRetry.test(x.text)).length >= 2;
      // Before the last stage nothing has been written.
      const apology = () => (stage === job.stages.at(-1) ? job.halfDone : random.pick(apologies));
      if (open.some(spent)) return { text: say("apology", apology()) };
      const names = random.shuffle(open).slice(0, random.pick([1, open.length]));
      return { calls: names.map((name) => ({ name, input: stage[name](context) })) };
    }
    return { text: say("done", random.pick(job.done)) };
  }

  /** The next turn, {text} or {calls}, of a conversation: {prompt, tools, results}. */
  function reply(conversation) {
    const { prompt, tools, results } = conversation;
    const reference = /sq-\w+-\d+/.exec(prompt)?.[0];
    const random = seeded(seed, reference, results.length, said.length);
    const prose = () => say("prose", sentences.map(random.pick).join(" "));
    if (tools.length > 0) return useTools(conversation, { reference, prose }, random);
    if (!prompt.includes("JSON")) return { text: prose() };
    const asked = random.shuffle(Object.keys(fields).filter((key) => prompt.includes(`"${key}"`)));
    const value = Object.fromEntries(asked.map((key) => [key, random.pick(fields[key])]));
    return { text: JSON.stringify(value, null, random.pick([0, 2])) };
  }

  return { said, reply };
}
