#include "commons/rate_limiter.h"

namespace squall::commons {

std::optional<Duration> RateLimiter::wait_for(const std::string& key, Duration now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(refilled_at_, [&](const auto& item) { return item.second <= now; });
  auto& refilled = refilled_at_.try_emplace(key, now).first->second;
  if (const auto wait = refilled + gap_ - now - 1min; wait > 0us) return wait;
  refilled += gap_;
  return std::nullopt;
}

}  // namespace squall::commons
