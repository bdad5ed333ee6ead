#include <fmt/core.h>

#include "judge/findings.h"

namespace squall::judge {

Found poison_loop(const TaskFacts& c) {
  const auto deliveries = c.task.deliveries();
  const int count = static_cast<int>(deliveries.size());
  if (!c.task.start->corrupt_payload || count < 2) return std::nullopt;
  const auto last = deliveries.back().at;
  const bool at_deadline =
      !c.ending.at &&
      still_going(c.setup, last, last - deliveries[deliveries.size() - 2].at, c.deadline());
  // Only the supervisor's patience ended it.
  const bool kills_worker =
      (c.ending.lost() || !c.ending.at) && !c.task.exits.empty() && !c.task.exits.back()->restarted;
  if (!at_deadline && !kills_worker && count <= c.setup.max_attempts) return std::nullopt;
  return Finding{
      .id = "poison-loop",
      .dependency = c.setup.queue_dependency,
      .summary = fmt::format("one bad message was delivered {} times{}", count,
                             kills_worker  ? ", and kept killing the worker"
                             : at_deadline ? ", and was still coming back at the deadline"
                                           : ""),
      .fix = "Count deliveries, and move a message that cannot be read to a dead-letter queue.",
      .evidence = {deliveries.front().seq, deliveries.back().seq}};
}

}  // namespace squall::judge
