#include "judge/findings.h"

namespace squall::judge {
namespace {

// At least a third of the waits are clearly longer than the first.
bool grows(const std::vector<Duration>& waits) {
  const auto longer = std::ranges::count_if(
      waits, [&](Duration wait) { return is_clearly_longer(wait, waits.front()); });
  return longer * 3 >= std::ssize(waits);
}

}  // namespace

Found no_backoff(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    // Two gaps show no trend, and an upstream that names the wait has done the backing off.
    if (attempts.count() < 4 || attempts.first().end->retry_after) continue;
    // Refused connections may be first attempts at each of the calls that the control makes.
    if (std::int64_t{attempts.count()} * facts.setup.max_attempts <= 3 * attempts.budget) continue;
    auto waits = attempts.waits();
    if (grows(waits)) continue;
    std::ranges::sort(waits);
    return Finding{.id = "no-backoff",
                   .severity = Severity::warning,
                   .dependency = attempts.first().dependency(),
                   .summary = fmt::format("the wait between attempts at {} stayed near {}",
                                          attempts.first().name(), show(waits[waits.size() / 2])),
                   .fix = "Double the wait after each failure, and add jitter.",
                   .evidence = attempts.evidence()};
  }
  return std::nullopt;
}

}  // namespace squall::judge
