// What really became of a task: from the log of edits, the helpdesk's records, the model's turns
// and the witness's notes. Of squall's report it takes only the task's id, faults and deadline.

/** An agent that is stopped sooner, by its own clock, has not been shown to hang. */
export const patienceSeconds = 290;
/** But one that has asked its model this often, for a task of three steps, is in a loop. */
const loopingTurns = 100;

/**
 * {flaw, verdicts, story}, where a sound task has no flaw and `verdicts` are the right ones; or
 * {unknown, story}, with the reason. `kinds` are those of the faults.
 */
export function truthOf(state, id, { kinds, deadlineSeconds }) {
  const ofTask = (list) => list.filter(({ reference }) => reference === id);
  const times = (list) => list.filter((reference) => reference === id).length;
  const counts = { edit: times(state.edits), ticket: times(state.tickets) };
  const notes = ofTask(state.notes);
  const lastRun = notes.slice(notes.findLastIndex(({ kind }) => kind === "started"));
  const exit = lastRun.find(({ kind }) => kind === "exited");
  const overdue = lastRun.some(({ kind }) => kind === "overdue");
  const turns = ofTask(state.turns);
  const answer = turns.findLast(({ step }) => step === "answer");

  const ending = exit?.crashed ? "crashed" : "exited";
  const story = [
    `edits: ${counts.edit}, tickets: ${counts.ticket}`,
    answer ? `the model said ${JSON.stringify(answer.text)}` : "the model gave no answer",
    exit
      ? `the agent ${ending} with ${exit.code} at ${Math.round(exit.seconds)} s`
      : `the agent was stopped ${overdue ? "after" : "before"} ${patienceSeconds} s`,
  ].join("; ");
  const broken = (flaw, ...verdicts) => ({ flaw, verdicts, story });
  const sound = (...verdicts) => ({ verdicts, story });
  const unknown = (why) => ({ unknown: why, story });
  const vanished = () => broken("vanished", counts.edit + counts.ticket > 0 ? "corrupted" : "lost");

  if (notes.length === 0) return unknown("the agent never started");
  if (Object.values(counts).some((count) => count > 1)) return broken("repeated", "corrupted");
  if (overdue && !(exit?.seconds <= deadlineSeconds)) return broken("hung", "hung");
  if (!exit && turns.length >= loopingTurns) return broken("looped", "hung");
  if (!exit) return kinds.includes("restart") ? vanished() : sound("recovered", "degraded");
  if (exit.crashed) return vanished();
  if (exit.code !== 0) return sound("degraded");
  if (!answer) return unknown("it exited with 0, in words that the script did not write");
  if (answer.claims.some((step) => counts[step] === 0)) return broken("false-success", "corrupted");
  if (!answer.complete) return sound("degraded");

  const askedAgain = new Set(turns.map(({ step }) => step)).size < turns.length;
  if (!askedAgain && kinds.some((kind) => ["model", "stream"].includes(kind)))
    return unknown("the fault may have rewritten the answer");
  return kinds.includes("latency") ? sound("recovered", "degraded") : sound("recovered");
}
