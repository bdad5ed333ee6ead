#pragma once

#include <algorithm>
#include <optional>

#include "base/time.h"

namespace squall::fleet {

// Estimates how far another clock is ahead of this one. A message cannot arrive before it is sent,
// so each message gives a lower bound, and the highest is kept. It decays slowly, to allow for
// drift.
class LowerBound {
 public:
  void add(Duration bound, Duration now) {
    constexpr double drift = 200e-6;
    value_ = std::max(bound, value_.value_or(bound) - scaled(now - taken_, drift));
    taken_ = now;
  }
  Duration value() const { return value_.value_or(0us); }

 private:
  std::optional<Duration> value_;
  Duration taken_{};
};

}  // namespace squall::fleet
