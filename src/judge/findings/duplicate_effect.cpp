#include "judge/findings.h"

namespace squall::judge {

Found duplicate_effect(const TaskFacts& facts) {
  const auto* count = facts.effects.first(&EffectCount::too_often);
  const bool seen = count != nullptr;
  if (!seen && facts.verified(history::Verify::Result::wrong))
    count = facts.effects.first(&EffectCount::may_be_too_often);
  if (count == nullptr) return std::nullopt;
  const auto& effect = count->effect;
  Finding finding{
      .id = "duplicate-effect",
      .dependency = effect.dependency(),
      .summary = !seen ? fmt::format("{} was sent again after an unknown outcome, and `verify` "
                                     "found the state wrong",
                                     effect.call)
                 : count->in_file
                     ? fmt::format("{} was made {} times; with no fault it is made once",
                                   effect.call, count->done())
                 : count->shared > 0
                     ? fmt::format(
                           "{} was done more often than all the tasks together allow ({} too many)",
                           effect.call, count->done() - effect.max)
                 : count->learned != nullptr
                     ? fmt::format("{} was done {} times; with no fault it is done {}", effect.call,
                                   count->done(), usual_times(*count->learned))
                     : fmt::format("{} was done {} times; the most allowed is {}", effect.call,
                                   count->done(), effect.max),
      .fix =
          "Send an Idempotency-Key made from the task's id, or check whether the write went "
          "through before repeating it.",
      .effect = effect.call};
  if (facts.task.start->overlapped) {
    finding.summary += " (the task was delivered twice at once)";
    finding.fix =
        "Send an Idempotency-Key made from the task's id, or claim the task in one atomic step "
        "before starting on it. Checking first is not enough: both deliveries pass the check.";
  } else if (first_of(facts.task.calls, [](const CallRecord& call) {
               return call.met(plan::FaultKind::stale_read);
             }) != nullptr) {
    finding.summary += " (a read did not yet show it)";
    finding.fix =
        "A read can lag behind a write. Read again before repeating the write, and repeat it "
        "only under the same Idempotency-Key.";
  } else if (duplication(facts.task))
    finding.summary += " (the task was delivered twice)";
  else if (std::ranges::any_of(facts.task.exits, [](const auto& exit) { return exit->injected; }))
    finding.summary += " (the agent was restarted)";
  if (count->in_file) {
    finding.dependency.reset();
    finding.fix = "Look whether the file has the change already, or write the whole file anew.";
  }
  for (std::size_t i = 0; i < std::min<std::size_t>(count->calls.size(), 10); ++i)
    finding.evidence.push_back(count->calls[i]->start.seq);
  return finding;
}

}  // namespace squall::judge
