#pragma once

#include <algorithm>
#include <optional>

#include "base/time.h"

namespace squall::fleet {

// The tightest of a series of lower bounds on how far one clock is ahead of another. A message
// cannot arrive before it is sent, so each gives such a bound. Old ones loosen, as clocks drift.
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
