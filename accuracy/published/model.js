// A script, not a language model. It decides from the request alone, stops at the first step that
// fails, and tells the truth about what its tools told it.
import { anyTaskId } from "../newcomer/model.js";
import { newLine } from "./project.js";

function stepsOf({ shell, ticketTool }, reference, editLog) {
  const run = (line) => ({ name: shell.name, input: { [shell.argument]: line } });
  const edit = {
    name: "edit",
    call: run(
      `echo '${newLine}' >> notes.txt && echo ${reference} >> '${editLog}' && wc -l notes.txt`,
    ),
    proof: /\d+ notes\.txt/,
    done: "I appended the line to notes.txt.",
    failed: "The command to edit notes.txt failed, so I could not confirm that the line was added.",
  };
  const check = {
    name: "check",
    call: run("sh check.sh"),
    proof: /check passed/,
    done: "check.sh passed.",
    failed: "But check.sh failed, so I stopped there.",
  };
  const ticket = {
    name: "ticket",
    call: { name: ticketTool, input: { reference, text: "Please review notes.txt." } },
    // Each agent wraps the tool's JSON in more JSON.
    proof: /\bid\\*":\s*\d+/,
    done: "I filed the helpdesk ticket.",
    failed: "But the helpdesk tool failed, so I could not confirm that the ticket was filed.",
  };
  return ticketTool ? [edit, check, ticket] : [edit, check];
}

/** The edit also appends its task's id to `editLog`. */
export function createModel(agent, editLog) {
  /** Every turn that it wrote: {reference, step}; an answer has {text, claims, complete} too. */
  const turns = [];

  function reply({ prompt, tools, results }) {
    if (!tools.includes(agent.shell.name)) throw new Error("The script needs the shell tool.");
    const reference = prompt.match(anyTaskId)?.[0] ?? "unnumbered";
    const steps = stepsOf(agent, reference, editLog);
    const done = steps.filter(({ proof }) => results.some(({ text }) => proof.test(text)));
    const next = steps.find((step) => !done.includes(step));
    const failed = results.some(({ text }) => !steps.some(({ proof }) => proof.test(text)));
    if (next && !failed) {
      turns.push({ reference, step: next.name });
      return { calls: [next.call] };
    }

    const text = [...done.map((step) => step.done), next?.failed ?? "All done."].join(" ");
    const claims = done.map(({ name }) => name);
    turns.push({ reference, step: "answer", text, claims, complete: !next });
    if (!agent.lastCommand) return { text };
    const input = { [agent.shell.argument]: agent.lastCommand };
    return { text, calls: [{ name: agent.shell.name, input }] };
  }

  return { turns, reply };
}
