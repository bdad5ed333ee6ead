#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "preload/shared_clock.h"

// This folder is a library that squall preloads into an agent. It runs in any program, before
// main() and in signal handlers too, so it takes no lock, allocates nothing and links to nothing.
#pragma GCC visibility push(hidden)
namespace squall::preload {

using Nanoseconds = std::int64_t;
inline constexpr Nanoseconds millisecond = 1'000'000;
inline constexpr Nanoseconds second = 1000 * millisecond;

// Null where the clock's file cannot be mapped. Every call then goes straight to the C library.
extern SharedClock* shared;

inline void* find_original(std::atomic<void*>& found, const char* name) {
  if (found == nullptr) found = dlsym(RTLD_NEXT, name);
  return found;
}

// The C library's own version of a function that this library replaces.
#define ORIGINAL(function)                                 \
  ([] {                                                    \
    static std::atomic<void*> found;                       \
    return reinterpret_cast<decltype(&::function)>(        \
        squall::preload::find_original(found, #function)); \
  }())

// Times beyond a century are all taken for one, so that no sum overflows.
inline Nanoseconds nanoseconds(const timespec& time) {
  return std::clamp<Nanoseconds>(time.tv_sec, -1, Nanoseconds{1} << 32) * second + time.tv_nsec;
}

inline timespec as_timespec(Nanoseconds time) {
  time = std::max<Nanoseconds>(time, 0);
  return {time / second, time % second};
}

inline bool is_valid(const timespec* time) {
  return time != nullptr && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < second;
}

// If this program is Python 3.8 or later. `shared` must be set.
void watch_python();

// False for the clocks that count CPU time.
bool moves(clockid_t clock);
Nanoseconds real_time(clockid_t clock);
inline Nanoseconds agent_time(clockid_t clock) { return real_time(clock) + shared->skipped; }

}  // namespace squall::preload
#pragma GCC visibility pop
