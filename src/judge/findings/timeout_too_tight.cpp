#include "judge/findings.h"

namespace squall::judge {
namespace {

// Its process died, a parallel call failed, or a copy of the same request succeeded.
bool dropped_for_another_reason(const TaskFacts& facts, const CallRecord& call) {
  if (std::ranges::any_of(facts.task.exits, [&](const auto& exit) {
        return (exit->crash || exit->injected) && call.ended_near(exit.at);
      }))
    return true;
  return std::ranges::any_of(facts.task.calls, [&](const CallRecord& other) {
    if (other.succeeded()) return other.is_like(call);
    return other.end && !other.ended(Outcome::abandoned) && other.end.seq < call.end.seq &&
           other.end.seq > call.start.seq && call.ended_near(other.end.at);
  });
}

}  // namespace

Found timeout_too_tight(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    const auto& first = attempts.first();
    const bool all_abandoned = std::ranges::all_of(attempts.calls, [](const CallRecord* call) {
      return !call->end || call->ended(Outcome::abandoned);
    });
    if (!all_abandoned || !first.end || !first.end->due_in) continue;
    const auto due = first.end.at + *first.end->due_in;
    const bool unwanted =
        facts.claims_full_success() && *facts.ending.at < first.end.at + same_moment;
    if (due > facts.deadline() || unwanted || dropped_for_another_reason(facts, first)) continue;
    // A task that did all its work, and none twice, could do without the reply: the call was
    // optional, or a write that it then looked up.
    const bool repeated =
        facts.is_effect(first) && facts.effects.any(&EffectCount::may_be_too_often);
    const bool optional = facts.claims_full_success() &&
                          facts.effects.any(&EffectCount::was_done) &&
                          !facts.effects.any(&EffectCount::may_be_missing) && !repeated;
    const auto waited = show(first.end.at - first.start.at);
    const auto needed = show(due - first.start.at);
    return Finding{.id = "timeout-too-tight",
                   .severity = optional ? Severity::warning : Severity::error,
                   .dependency = first.dependency(),
                   .summary = fmt::format(
                       "{} was abandoned after {}{}, though its reply would have come {}, "
                       "within the deadline",
                       first.name(), waited,
                       attempts.count() > 1 ? fmt::format(", {} times", attempts.count()) : "",
                       needed == waited ? "just afterwards" : "after " + needed),
                   .fix = "Derive the call's timeout from the time that the task has left.",
                   .evidence = attempts.evidence()};
  }
  return std::nullopt;
}

}  // namespace squall::judge
