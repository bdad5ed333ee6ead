#include "commons/token_cache.h"

#include "base/limits.h"

namespace squall::commons {

TokenCache::TokenCache(const std::string& location, Trouble trouble)
    : thread_([this, location, trouble = std::move(trouble)] { keep_fresh(location, trouble); }) {}

TokenCache::~TokenCache() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

TokenCache::Answer TokenCache::find(std::string_view secret) const {
  const auto hash = hash_of(secret);
  const std::lock_guard lock(mutex_);
  const auto found = by_hash_.find(hash);
  if (found == by_hash_.end() || !found->second.is_live()) return {.as_of = as_of_};
  return {found->second, as_of_};
}

void TokenCache::hurry() {
  const std::lock_guard lock(mutex_);
  hurried_ = true;
  changed_.notify_one();
}

void TokenCache::keep_fresh(const std::string& location, const Trouble& trouble) {
  Connection connection(location, limits::token_refresh);
  bool failing = false;
  while (true) {
    const auto began = monotonic_now();
    std::optional<std::map<std::string, Token>> read;
    try {
      std::map<std::string, Token> tokens;
      if (auto* database = connection.if_in_use())
        for (const auto& token : live_tokens(*database)) tokens[token.hash] = token;
      read = std::move(tokens);
      if (std::exchange(failing, false)) trouble("");
    } catch (const std::exception& error) {
      connection.close();
      if (!std::exchange(failing, true)) trouble(error.what());
    }
    std::unique_lock lock(mutex_);
    if (read) {
      by_hash_.swap(*read);
      as_of_ = began;
    }
    // However many wrong tokens come, the database gets a rest.
    constexpr Duration rest = 100ms;
    changed_.wait_for(lock, rest, [this] { return stopping_; });
    changed_.wait_for(lock, limits::token_refresh - rest, [this] { return stopping_ || hurried_; });
    if (stopping_) return;
    hurried_ = false;
  }
}

}  // namespace squall::commons
