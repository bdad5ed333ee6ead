#pragma once

#include "base/time.h"

// How close two times must be for the judge to relate them.
namespace squall::judge {

// Two events closer than this happened at the same moment: their order in the history shows
// nothing.
inline constexpr Duration same_moment = 50ms;
// What the agent does within this time of an event may be its reaction to that event.
inline constexpr Duration reaction_time = 200ms;
// A timer on a busy machine can be off by this much.
inline constexpr Duration timer_noise = 10ms;

inline bool is_clearly_longer(Duration wait, Duration than) {
  return wait > scaled(than, 1.25) + timer_noise;
}

}  // namespace squall::judge
