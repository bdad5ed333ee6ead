#pragma once

#include <optional>
#include <string>

#include "commons/token_cache.h"
#include "protocols/http/head.h"

namespace squall::gateway {

// Says who may use which route of the admin API. It never waits for the ledger.
class AdminAccess {
 public:
  AdminAccess(std::string admin_token, const std::string& ledger, std::string project);

  bool is_admin(std::string_view token) const;

  // Returns the holder of a scoped token, and nothing for the admin token or an open route.
  // Throws Refused.
  std::optional<std::string> check(const protocols::Head& request) const;

  // Whether to keep a request that arrived at `since` waiting: its token is unknown, but may be
  // newer than the cache. If so, this asks the cache to refresh.
  bool should_wait_for(std::string_view token, Duration since);

 private:
  std::string admin_token_;
  std::string project_;
  commons::TokenCache token_cache_;
};

std::string_view bearer_of(const protocols::Head& request);

}  // namespace squall::gateway
