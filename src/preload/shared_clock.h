#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// The memory that squall shares with the library that it preloads into an agent. Times are in
// nanoseconds. It starts as all zeros.
namespace squall::preload {

// The library maps the file of this name from its own folder.
inline constexpr const char* clock_file = "clock";

struct SharedClock {
  // A thread in a wait with a time limit.
  struct Wait {
    std::atomic<std::int32_t> thread;   // 0 while the place is free
    std::atomic<std::uint64_t> number;  // new for each wait; 0 until `until` is set
    std::atomic<std::int64_t> until;    // on the agent's monotonic clock
  };

  // Written by squall.
  std::atomic<std::int64_t> skipped;      // added to every clock that the agent reads
  std::atomic<std::int64_t> hurry_until;  // real time; till then, more is likely to be skipped

  // Written by the agent.
  std::array<Wait, 1024> waits;
  std::atomic<std::uint64_t> last_wait;
  // The processes with a timer that runs in the kernel, and so keeps real time. A negative entry is
  // for an alarm, which may be cancelled.
  std::array<std::atomic<std::int32_t>, 256> kernel_timers;
  std::atomic<bool> too_many_timers;
  // A ring of the ports to which it has connected. squall sets each to 0 as it reads it.
  std::array<std::atomic<std::uint16_t>, 256> dialled_ports;
  std::atomic<std::uint64_t> dials;
  std::atomic<bool> runs_python;
  std::atomic<std::int64_t> last_uncaught_in_python;  // real time
};

}  // namespace squall::preload
