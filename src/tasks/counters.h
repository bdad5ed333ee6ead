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
  std::atomic<std::uint64_t> opaque;  // looked at, and not understood by the dialect
  std::atomic<std::int64_t> connections;

  // Of HTTP requests that are not a treated task's.
  std::array<std::atomic<std::uint64_t>, blast::Health::buckets> waits;
  std::atomic<std::uint64_t> waited_us;
  std::atomic<std::uint64_t> errors;
  // A request that has waited this long is counted at once, since its reply may never come.
  std::atomic<Duration> slow_after = Duration::max();

  void count(Duration wait, bool failed);
  blast::Health health() const;
};

}  // namespace squall::tasks
