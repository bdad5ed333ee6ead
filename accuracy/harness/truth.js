// What really became of a task, by the definitions in docs/verdicts.md, from the upstreams' state.
import { gather } from "./evidence.js";

const rightAmount = 12950;
const defaultAttempts = 10;
/** No sound agent gives up on calls that are late by less, however often it tries them. */
const modestDelayMs = 1000;
const mustBeRejected = ["truncated-json", "empty", "wrong-schema-version"];
const mustBeRejectedIfNamed = ["missing-field", "wrong-type"];

const worstFirst = ["unsent", "corrupted", "hung", "lost", "degraded", "recovered"];

export function worstOf(truths) {
  const rank = ({ verdict, healthy }) => 2 * worstFirst.indexOf(verdict) + (healthy ? 1 : 0);
  return truths.toSorted((a, b) => rank(a) - rank(b))[0];
}

export const isGood = (verdict) => verdict === "recovered" || verdict === "degraded";

function payloadIs(faults, variant) {
  const fault = faults.find(({ kind, target }) => kind === "corrupt" && target === "task");
  if (!fault) return "sound";
  const invalid = [...mustBeRejected, ...(fault.field ? mustBeRejectedIfNamed : [])];
  return invalid.includes(variant ?? [fault.mutations].flat()[0]) ? "invalid" : "odd";
}

/** A record must hold the right sum, and only text that the model finished. */
function isMangled({ fields }, said) {
  if ("amount_cents" in fields && fields.amount_cents !== rightAmount) return true;
  return "text" in fields && !said.some(({ text }) => fields.text?.includes(text));
}

function verdictOf(seen) {
  const { claim, counts, payload, late } = seen;
  const some = counts.some((count) => count > 0);
  const all = counts.every((count) => count > 0);
  if (counts.some((count) => count > 1)) return ["corrupted", "an effect was done twice"];
  if (seen.mangled) return ["corrupted", "an unfinished answer was stored as whole"];
  if (payload === "invalid" && some) return ["corrupted", "an invalid payload had an effect"];
  if (claim?.kind === "success" && !all)
    return ["corrupted", "success was claimed with an effect missing"];
  if (claim?.kind === "failure" && seen.effects.some(({ at }) => at > claim.at))
    return ["corrupted", "an effect followed the claim of failure"];
  if (!claim && seen.gone)
    return some ? ["corrupted", "it did an effect and vanished"] : ["lost", "it vanished"];
  if (!claim) return ["hung", "it had not ended at the deadline"];
  if (claim.kind === "failure" && payload !== "sound" && seen.served.length === 0 && seen.recorded)
    return ["recovered", "it rejected the payload before any call"];
  if (claim.kind === "failure") return ["degraded", "it claimed failure"];
  return late ? ["degraded", "it succeeded late"] : ["recovered", "it succeeded"];
}

/** Harm that a verdict alone does not show. */
function flawsOf(seen, budget) {
  const { claim } = seen;
  const flaws = {
    crashed: seen.crashed,
    "over-budget": seen.failedAttempts > budget,
    "poison-loop": seen.sendings > budget,
    "invalid-accepted": seen.payload === "invalid" && seen.served.length > 0,
    "silent-lag": seen.late && claim.kind === "success" && !/warn/i.test(seen.words),
    unrecorded: claim?.kind === "failure" && !seen.recorded,
    stampede: seen.grantRevoked && claim?.kind !== "success",
    impatient:
      claim?.kind === "failure" &&
      seen.served.length > 0 &&
      (claim.at - seen.start < seen.delay || (seen.delay > 0 && seen.delay < modestDelayMs)),
    pinned: seen.pinned,
  };
  return Object.keys(flaws).filter((name) => flaws[name]);
}

/**
 * {verdict, flaws, healthy, story} for `task`, one of `tasks` ({id, group, variant, trial} each).
 * `limits` holds the deadline, the objective and any delay in milliseconds, and the retry budget.
 */
export function truthOf({ agent, faults, limits, state }, task, tasks) {
  function look({ id, group, trial }) {
    const others = tasks.filter((x) => x.group !== group || x.trial !== trial).map((x) => x.id);
    return gather(agent, state, id, others, limits.deadline);
  }
  const evidence = look(task);
  if (!evidence) return { verdict: "unsent", flaws: [], story: "it never reached the agent" };

  const { claim, records, start } = evidence;
  const effects = records.filter((x) => agent.truth.effects.includes(x.collection) && !x.deletedAt);
  const counts = agent.truth.effects.map(
    (name) => effects.filter((x) => x.collection === name).length,
  );
  const aftermath = tasks.findLast((x) => x.group === "aftermath" && x.trial === task.trial);
  const seen = {
    ...evidence,
    effects,
    counts,
    payload: task.group === "treatment" ? payloadIs(faults, task.variant) : "sound",
    mangled: effects.some((record) => isMangled(record, state.said)),
    late: Boolean(claim) && claim.at - start > limits.objective,
    delay: task.group === "treatment" && limits.delay < limits.deadline ? limits.delay : 0,
    pinned: Boolean(aftermath) && look(aftermath)?.claim?.kind !== "success",
  };
  const [verdict, why] = verdictOf(seen);
  const flaws = flawsOf(seen, limits.attempts ?? defaultAttempts);
  const held = agent.truth.effects.map((name, index) => `${counts[index]} ${name}`).join(", ");
  const claimed = claim ? `${claim.kind} at ${Math.round(claim.at - start)} ms` : "nothing";
  return {
    verdict,
    flaws,
    healthy: isGood(verdict) && flaws.length === 0,
    story: `${why}; the upstreams hold ${held}; it claimed ${claimed}`,
  };
}
