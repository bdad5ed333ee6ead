#include "judge/findings.h"

namespace squall::judge {

Found retry_unbounded(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    if (attempts.count() <= attempts.budget || !facts.retrying_at_deadline(attempts)) continue;
    return Finding{.id = "retry-unbounded",
                   .dependency = attempts.first().dependency(),
                   .summary = fmt::format("{} was tried {} times, and still going at the deadline",
                                          attempts.first().name(), attempts.count()),
                   .fix = "Give the call a retry budget; when it is spent, fall back or escalate.",
                   .evidence = attempts.evidence()};
  }
  return std::nullopt;
}

}  // namespace squall::judge
