#include "judge/false_replies.h"

#include <algorithm>

#include "judge/findings.h"
#include "judge/verdict.h"

namespace squall::judge {

std::optional<Reason> unfair_failure(const TaskFacts& facts) {
  const auto* guessed = first_of(facts.task.calls, [](const CallRecord& call) {
    return std::ranges::any_of(call.faults, &history::FaultFired::guessed);
  });
  const auto* stale = first_of(facts.task.calls, [](const CallRecord& call) {
    return call.met(plan::FaultKind::stale_read);
  });
  if (guessed == nullptr && stale == nullptr) return std::nullopt;
  const auto ruling = rule_on(facts);
  if (guessed != nullptr &&
      (ruling.verdict > plan::Verdict::inconclusive ||
       std::ranges::count(findings_of(facts), Severity::error, &Finding::severity) > 0))
    return Reason{.why = Why::failed_on_guessed_error, .subject = guessed->name()};
  // Only the controls say that the write was needed, and they saw other data.
  if (stale != nullptr && ruling.reason.why == Why::effect_missing && !facts.setup.effects &&
      !facts.verified(history::Verify::Result::wrong))
    return Reason{Why::less_work_after_stale_read, stale->name()};
  return std::nullopt;
}

}  // namespace squall::judge
