#include "judge/findings.h"

namespace squall::judge {
namespace {

// The SDK numbers its own attempts from 0, so each 0 is the agent starting over.
std::string layers(const Attempts& attempts) {
  int rounds = 0;
  int each = 1;
  for (const auto* call : attempts.calls) {
    rounds += call->start->sdk_retry == 0 ? 1 : 0;
    each = std::max(each, std::clamp(call->start->sdk_retry.value_or(0), 0, attempts.count()) + 1);
  }
  if (rounds < 2 || each < 2) return "";
  return fmt::format(" ({} by the SDK × {} by the agent)", each, rounds);
}

}  // namespace

Found retry_over_budget(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    if (attempts.count() <= attempts.budget || facts.retrying_at_deadline(attempts)) continue;
    return Finding{.id = "retry-over-budget",
                   .dependency = attempts.first().dependency(),
                   .summary = fmt::format("{} was tried {} times{}; max_attempts is {}",
                                          attempts.first().name(), attempts.count(),
                                          layers(attempts), facts.setup.max_attempts),
                   .fix = "Retry in one layer only, with one budget for the call.",
                   .evidence = attempts.evidence()};
  }
  return std::nullopt;
}

}  // namespace squall::judge
