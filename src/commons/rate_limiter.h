#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.h"

namespace squall::commons {

// Gives each key a minute's worth of turns at once, and then one at the steady rate. Thread-safe.
class RateLimiter {
 public:
  explicit RateLimiter(int per_minute) : gap_(Duration(1min) / per_minute) {}

  // Takes a turn, or says how long it is until the next.
  std::optional<Duration> wait_for(const std::string& key, Duration now);

 private:
  Duration gap_;
  std::mutex mutex_;
  std::map<std::string, Duration> rested_;  // when each key will have all its turns back
};

}  // namespace squall::commons
