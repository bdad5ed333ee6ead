#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "blast/health.h"

namespace squall::tasks {

// One dependency's traffic, which every I/O thread adds to.
struct Counters {
  std::atomic<std::uint64_t> calls;
  std::atomic<std::uint64_t> malformed;
  std::atomic<std::uint64_t> unreachable;
  std::atomic<std::uint64_t> opaque;  // inspected, and did not fit the dependency's protocol
  std::atomic<std::int64_t> connections;

  // Of requests that are not a treated task's. Only HTTP requests are timed.
  std::array<std::atomic<std::uint64_t>, blast::Health::buckets> waits;
  std::atomic<std::uint64_t> waited_us;
  std::array<std::atomic<std::uint64_t>, blast::problem_kinds> problems;
  // A request that has waited this long is counted at once, since its reply may never come.
  std::atomic<Duration> slow_after = Duration::max();

  void count_wait(Duration wait);
  void count(blast::Problem problem);
  blast::Health health(bool of_broker) const;
};

}  // namespace squall::tasks
