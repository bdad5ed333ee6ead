#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/time.h"

namespace squall::commons {

// Allows each key a burst of `per_minute` requests, and after that the steady rate. Thread-safe.
class RateLimiter {
 public:
  explicit RateLimiter(int per_minute) : gap_(Duration(1min) / per_minute) {}

  // Counts a request and returns nothing, or returns how long the key must wait.
  std::optional<Duration> wait_for(const std::string& key, Duration now);

 private:
  Duration gap_;
  std::mutex mutex_;
  std::map<std::string, Duration> refilled_at_;  // when each key's full burst is available again
};

}  // namespace squall::commons
