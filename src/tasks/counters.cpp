#include "tasks/counters.h"

namespace squall::tasks {

void Counters::count_wait(Duration wait) {
  waits[blast::Health::bucket_of(wait)].fetch_add(1, std::memory_order_relaxed);
  waited_us.fetch_add(static_cast<std::uint64_t>(wait.count()), std::memory_order_relaxed);
}

void Counters::count(blast::Problem problem) { ++problems[static_cast<std::size_t>(problem)]; }

blast::Health Counters::health(bool of_broker) const {
  blast::Health health{.broker_calls = of_broker ? calls.load() : 0};
  for (std::size_t i = 0; i < waits.size(); ++i) health.waits[i] = waits[i];
  for (std::size_t i = 0; i < problems.size(); ++i) health.problems[i] = problems[i];
  return health;
}

}  // namespace squall::tasks
