#include "judge/findings.h"

namespace squall::judge {

Found retry_after_ignored(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    const auto waits = attempts.waits();
    for (std::size_t i = 0; i < waits.size(); ++i) {
      const auto& refusal = attempts.calls[i]->end;
      if (!refusal->retry_after || waits[i] >= scaled(*refusal->retry_after, 0.9) - timer_noise)
        continue;
      return Finding{.id = "retry-after-ignored",
                     .severity = Severity::warning,
                     .dependency = attempts.first().dependency(),
                     .summary = fmt::format(
                         "{} answered with a Retry-After of {}, but the agent tried again after {}",
                         attempts.first().name(), show(*refusal->retry_after), show(waits[i])),
                     .fix = "Wait as long as Retry-After says, or give up if that is too long.",
                     .evidence = {refusal.seq, attempts.calls[i + 1]->start.seq}};
    }
  }
  return std::nullopt;
}

}  // namespace squall::judge
