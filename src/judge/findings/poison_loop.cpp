#include "judge/findings.h"

namespace squall::judge {

Found poison_loop(const TaskFacts& facts) {
  const auto deliveries = facts.task.deliveries();
  const int count = static_cast<int>(deliveries.size());
  if (!facts.task.start->corrupt_payload || count < 2) return std::nullopt;
  const auto last = deliveries.back().at;
  const bool at_deadline =
      !facts.ending.at &&
      still_going(facts.setup, last, last - deliveries[deliveries.size() - 2].at, facts.deadline());
  // The loop stopped only because squall reached its restart limit.
  const bool kills_worker = (facts.ending.lost() || !facts.ending.at) &&
                            !facts.task.exits.empty() && !facts.task.exits.back()->restarted;
  if (!at_deadline && !kills_worker && count <= facts.setup.max_attempts) return std::nullopt;
  return Finding{
      .id = "poison-loop",
      .dependency = facts.setup.queue_dependency,
      .summary = fmt::format("one bad message was delivered {} times{}", count,
                             kills_worker  ? ", and kept killing the worker"
                             : at_deadline ? ", and was still coming back at the deadline"
                                           : ""),
      .fix = "Count deliveries, and move a message that cannot be read to a dead-letter queue.",
      .evidence = {deliveries.front().seq, deliveries.back().seq}};
}

}  // namespace squall::judge
