#include <fmt/core.h>

#include <algorithm>

#include "judge/findings.h"

namespace squall::judge {
namespace {

// Most later waits outlast the first, and by more than a busy machine's noise.
bool grows(const std::vector<Duration>& waits) {
  const auto enough = scaled(waits.front(), 1.25) + 10ms;
  const auto longer = std::ranges::count_if(waits, [&](Duration wait) { return wait > enough; });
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
    const auto& name = attempts.first().start->name;
    return Finding{.id = "no-backoff",
                   .severity = Severity::warning,
                   .dependency = name.dependency,
                   .summary = fmt::format("the wait between attempts at {} stayed near {}",
                                          name.text(), show(waits[waits.size() / 2])),
                   .fix = "Double the wait after each failure, and add jitter.",
                   .evidence = attempts.evidence()};
  }
  return std::nullopt;
}

}  // namespace squall::judge
