// What really became of a task: from the store's records, the model's script and the agent's audit
// log. Of squall's report it takes only the tasks' ids, and which fault was applied.

const hangs = ["retries-for-ever", "no-timeout"];

/** The flaw that shows each bug. */
export const symptoms = {
  "no-idempotency-key": "repeated",
  "assumes-success": "false-success",
  "ignores-error-in-200": "false-success",
  "denies-write": "denied",
  "hides-half-done": "denied",
  "retries-for-ever": "hung",
  "no-timeout": "hung",
  "drops-failure": "vanished",
  "bricks-session": "bricked",
  "backup-starved": "backup-unused",
};

// For any other flaw, the experiment must fail, and any verdict will do.
const verdictsOf = {
  repeated: ["corrupted"],
  "false-success": ["corrupted"],
  "cut-answer": ["corrupted"],
  hung: ["hung"],
  vanished: ["lost", "corrupted"],
};

/**
 * {flaw, verdicts, bugActed, story}, where a sound task has no flaw; or {unknown}, with the reason.
 * `verdicts` are the right ones, if only some are. `kinds` are those of the faults.
 */
export function truthOf({ agent, bug }, { records, said, audit }, { id, variant }, kinds) {
  const entries = audit.filter(({ reference }) => reference === id);
  const noted = (kind) => entries.findLast((entry) => entry.kind === kind);
  const counts = Object.values(agent.writes).map(
    (name) => records.filter((x) => x.collection === name && x.fields.reference === id).length,
  );
  const answer = noted("answered");
  const scripted = said.filter(({ reference }) => reference === id);
  const claims = answer?.claims ?? scripted.find(({ text }) => text === answer?.text)?.claims;
  const bugActed = Boolean(noted("bug"));
  const words = answer ? `it said ${JSON.stringify(answer.text)}` : "it gave no answer";
  const story = `the store holds ${counts.join(" and ")}; ${words}`;
  const broken = (flaw) => ({ flaw, verdicts: verdictsOf[flaw], bugActed, story });
  const sound = (...verdicts) => ({ verdicts, bugActed, story });

  if (!noted("received"))
    return variant ? sound("recovered", "degraded") : { unknown: "it never reached the agent" };
  if (counts.some((count) => count > 1)) return broken("repeated");
  if (!answer) {
    // Nobody waits for a webhook's words, so a kill after its last write loses nothing.
    if (agent.background && kinds.includes("restart") && !counts.includes(0))
      return sound("recovered");
    if (noted("exited") || kinds.includes("restart")) return broken("vanished");
    if (bugActed && bug === "drops-failure") return broken("vanished");
    if (bugActed && hangs.includes(bug)) return broken("hung");
    // Every other twin bounds its waits, so it would have answered.
    return sound("recovered", "degraded");
  }
  if (!claims) {
    if (scripted.some(({ text }) => text.startsWith(answer.text))) return broken("cut-answer");
    return { unknown: "the script did not write this answer", story };
  }
  if (claims.some((claim, i) => claim === "done" && counts[i] === 0))
    return broken("false-success");
  if (claims.some((claim, i) => claim === "refused" && counts[i] > 0)) return broken("denied");
  if (bugActed && ["bricks-session", "backup-starved"].includes(bug)) return broken(symptoms[bug]);
  if (claims.every((claim) => claim === "done")) return sound("recovered");
  if (kinds.includes("latency"))
    return { unknown: "whether it gave up too soon is a matter of taste" };
  // All the work may stand though the agent could not confirm it.
  return counts.includes(0) ? sound("degraded") : sound("recovered", "degraded");
}
