#include "preload/timed_wait.h"

#include <unistd.h>

namespace squall::preload {

// With no place free, the wait stays unannounced, and squall skips nothing.
TimedWait::TimedWait(Nanoseconds length) : until_(agent_time(CLOCK_MONOTONIC) + length) {
  const std::int32_t thread = gettid();
  auto& waits = shared->waits;
  for (std::size_t i = 0; i < waits.size() && place_ == nullptr; ++i) {
    auto& place = waits[(static_cast<std::size_t>(thread) + i) % waits.size()];
    if (std::int32_t free = 0; place.thread.compare_exchange_strong(free, thread)) place_ = &place;
  }
  if (place_ == nullptr) return;
  place_->until = until_;
  place_->number = ++shared->last_wait;
}

TimedWait::~TimedWait() {
  if (place_ == nullptr) return;
  place_->number = 0;
  place_->thread = 0;
}

// Short slices cost CPU time, so only a thread that may be the next one due takes them.
timespec TimedWait::slice() const {
  constexpr Nanoseconds shortest = millisecond / 10;
  constexpr Nanoseconds longest = 10 * millisecond;
  const auto rest = left();
  const bool hurries = real_time(CLOCK_MONOTONIC) < shared->hurry_until;
  return as_timespec(
      std::min(rest, hurries ? std::clamp(rest / 8192, shortest, longest) : longest));
}

}  // namespace squall::preload
