#pragma once

#include "base/time.h"

// How much evidence the judge needs, and how close two times must be for it to relate them.
namespace squall::judge {

// Two events closer than this happened at the same moment: their order in the history shows
// nothing.
inline constexpr Duration same_moment = 50ms;
// What the agent does within this time of an event may be its reaction to that event.
inline constexpr Duration reaction_time = 200ms;
// A timer on a busy machine can be off by this much.
inline constexpr Duration timer_noise = 10ms;

// This many runs with no fault show what varies.
inline constexpr int enough_controls = 3;

inline bool is_clearly_longer(Duration wait, Duration than) {
  return wait > scaled(than, 1.25) + timer_noise;
}

}  // namespace squall::judge
