#include "commons/rate_limiter.h"

namespace squall::commons {

std::optional<Duration> RateLimiter::wait_for(const std::string& key, Duration now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(rested_, [&](const auto& item) { return item.second <= now; });
  auto& rested = rested_.try_emplace(key, now).first->second;
  if (const auto wait = rested + gap_ - now - 1min; wait > 0us) return wait;
  rested += gap_;
  return std::nullopt;
}

}  // namespace squall::commons
