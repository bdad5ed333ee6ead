#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "commons/connection.h"
#include "commons/token.h"

namespace squall::commons {

// A copy of the live tokens, which a thread of its own reads again every limits::token_refresh,
// so that looking one up never waits for the database.
class TokenCache {
 public:
  // Called on that thread when reading starts to fail, and with "" when it works again.
  using Trouble = std::function<void(const std::string& reason)>;

  TokenCache(const std::string& location, Trouble trouble);

  struct Answer {
    std::optional<Token> token;
    std::optional<Duration> as_of;  // monotonic; unset until the ledger has been read
  };
  Answer find(std::string_view secret) const;

  // Asks for an early refresh, as when an unknown token may have just been created.
  void refresh_soon();

 private:
  void keep_fresh(const std::stop_token& stop, const std::string& location, const Trouble& trouble);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Token> by_hash_;
  std::optional<Duration> as_of_;
  bool refresh_wanted_ = false;
  std::jthread thread_;
};

}  // namespace squall::commons
