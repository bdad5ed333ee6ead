#include "commons/token_cache.h"

#include <utility>

#include "base/limits.h"

namespace squall::commons {

TokenCache::TokenCache(const std::string& location, Trouble trouble)
    : thread_([this, location, trouble = std::move(trouble)](const std::stop_token& stop) {
        keep_fresh(stop, location, trouble);
      }) {}

TokenCache::Answer TokenCache::find(std::string_view secret) const {
  const auto hash = hash_of(secret);
  const std::lock_guard lock(mutex_);
  const auto found = by_hash_.find(hash);
  if (found == by_hash_.end() || !found->second.is_live()) return {.as_of = as_of_};
  return {found->second, as_of_};
}

void TokenCache::refresh_soon() {
  const std::lock_guard lock(mutex_);
  refresh_wanted_ = true;
  changed_.notify_one();
}

void TokenCache::keep_fresh(const std::stop_token& stop, const std::string& location,
                            const Trouble& trouble) {
  Connection connection(location, limits::token_refresh);
  bool failing = false;
  while (!stop.stop_requested()) {
    try {
      const auto began = monotonic_now();
      std::map<std::string, Token> tokens;
      if (auto* database = connection.if_in_use())
        for (const auto& token : live_tokens(*database)) tokens[token.hash] = token;
      std::unique_lock lock(mutex_);
      by_hash_.swap(tokens);
      as_of_ = began;
      lock.unlock();
      if (std::exchange(failing, false)) trouble("");
    } catch (const std::exception& error) {
      connection.close();
      if (!std::exchange(failing, true)) trouble(error.what());
    }
    std::unique_lock lock(mutex_);
    // A minimum pause, so that a flood of wrong tokens cannot keep the database busy.
    constexpr Duration pause = 100ms;
    changed_.wait_for(lock, stop, pause, [] { return false; });
    changed_.wait_for(lock, stop, limits::token_refresh - pause,
                      [this] { return refresh_wanted_; });
    refresh_wanted_ = false;
  }
}

}  // namespace squall::commons
