#include "gateway/admin_access.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/random.h"
#include "base/words.h"
#include "gateway/log.h"

namespace squall::gateway {
namespace {

using commons::Scope;

// A token needs any one of the returned scopes.
std::vector<Scope> scopes_for(std::string_view path) {
  if (path.starts_with("/v1/runs/")) return {Scope::read, Scope::arm};
  if (path.ends_with("/arm") || path == "/v1/task-ids") return {Scope::arm};
  if (path.ends_with("/halt")) return {Scope::halt};
  if (path == "/v1/traces") return {Scope::publish};
  return {path == "/v1/status" ? Scope::read : Scope::admin};
}

void log_token_cache(const std::string& trouble) {
  if (trouble.empty())
    log(Level::info, "tokens-readable");
  else
    log(Level::warning, "tokens-unreadable", {{"reason", trouble}});
}

}  // namespace

std::string_view bearer_of(const protocols::Head& request) {
  const auto field = request.field("authorization");
  return equal_nocase(field.substr(0, 7), "bearer ") ? trim(field.substr(7)) : "";
}

AdminAccess::AdminAccess(std::string admin_token, const std::string& ledger, std::string project)
    : admin_token_(std::move(admin_token)),
      project_(std::move(project)),
      token_cache_(ledger, log_token_cache) {}

bool AdminAccess::is_admin(std::string_view token) const {
  // Digests are compared, so that the time taken says nothing of how much of a guess was right.
  return digest(token, 64) == digest(admin_token_, 64);
}

std::optional<std::string> AdminAccess::check(const protocols::Head& request) const {
  const auto path = request.target.substr(0, request.target.find('?'));
  const bool open = (path == "/healthz" || path == "/metrics") &&
                    request.framing != protocols::Framing::chunked && request.length == 0;
  const auto secret = bearer_of(request);
  if (open || is_admin(secret)) return std::nullopt;
  if (!commons::looks_like_token(secret)) throw Refused(401, "the admin token is missing or wrong");
  const auto [token, as_of] = token_cache_.find(secret);
  const auto scopes = scopes_for(path);
  // A stale cache may miss a revocation. Halting is still allowed, since stopping a fault matters
  // more.
  const bool stale = !as_of || monotonic_now() - *as_of > limits::stale_tokens;
  if (stale && !(token && scopes.front() == Scope::halt))
    throw Refused(503, "the gateway cannot read the ledger's tokens; the admin token still works");
  if (!token) throw Refused(401, "the token is unknown, expired or revoked");
  if (std::ranges::none_of(scopes, [&](Scope scope) { return token->allows(scope, project_); }))
    throw Refused(403, fmt::format("the token lacks the scope `{}` for this gateway's project",
                                   word(scopes.front())));
  return describe(token->holder);
}

bool AdminAccess::should_wait_for(std::string_view token, Duration since) {
  if (!commons::looks_like_token(token) || is_admin(token)) return false;
  const auto found = token_cache_.find(token);
  if (found.token || found.as_of >= since || monotonic_now() - since > limits::token_refresh)
    return false;
  token_cache_.refresh_soon();
  return true;
}

}  // namespace squall::gateway
