#include "tasks/counters.h"

namespace squall::tasks {

void Counters::count(Duration wait, bool failed) {
  waits[blast::Health::bucket_of(wait)].fetch_add(1, std::memory_order_relaxed);
  waited_us.fetch_add(static_cast<std::uint64_t>(wait.count()), std::memory_order_relaxed);
  if (failed) ++errors;
}

blast::Health Counters::health() const {
  blast::Health health{.errors = errors};
  for (std::size_t i = 0; i < waits.size(); ++i) health.waits[i] = waits[i];
  return health;
}

}  // namespace squall::tasks
