#pragma once

#include "preload/clock.h"

#pragma GCC visibility push(hidden)
namespace squall::preload {

// A thread's wait until some time on the agent's clock. While it lasts, squall can see when it will
// end. The thread sleeps in short slices, so that it soon notices when the clock has moved.
class TimedWait {
 public:
  explicit TimedWait(Nanoseconds length);
  // Until that time on that clock.
  TimedWait(clockid_t clock, const timespec& time)
      : TimedWait(nanoseconds(time) - agent_time(clock)) {}
  ~TimedWait();
  TimedWait(const TimedWait&) = delete;
  TimedWait& operator=(const TimedWait&) = delete;

  Nanoseconds left() const { return until_ - agent_time(CLOCK_MONOTONIC); }
  // The next slice: its length, or its end on the real clock.
  timespec slice() const;
  timespec slice_end(clockid_t clock) const {
    return as_timespec(real_time(clock) + nanoseconds(slice()));
  }

  // Calls `sleep` for each slice until it gives a result other than `timed_out`, or the time is up.
  template <class Result, class Sleep>
  Result repeat(Result timed_out, Sleep sleep) const {
    for (;;)
      if (const Result result = sleep(); result != timed_out || left() <= 0) return result;
  }

 private:
  Nanoseconds until_;
  SharedClock::Wait* place_ = nullptr;
};

}  // namespace squall::preload
#pragma GCC visibility pop
