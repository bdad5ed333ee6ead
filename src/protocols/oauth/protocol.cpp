#include <fmt/core.h>

#include "base/limits.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/oauth/oauth.h"

namespace squall::protocols {
namespace {

constexpr std::string_view no_store = "Cache-Control: no-store\r\n";

HttpReply oauth_error(int status, std::string_view error, std::string_view description,
                      std::string_view fields) {
  return {status, fmt::format("{}{}", json_type, fields),
          fmt::format(R"({{"error":"{}","error_description":"{}"}})", error, description)};
}

HttpReply bearer_error(int status, std::string_view error, std::string_view description) {
  return oauth_error(
      status, error, description,
      fmt::format("WWW-Authenticate: Bearer error=\"{}\", error_description=\"{}\"\r\n", error,
                  description));
}

HttpReply issuer_refusal(const Refusal& refusal, const Request& /*request*/) {
  if (auto reply = credential_refusal(refusal)) return std::move(*reply);
  return oauth_error(refusal.status,
                     refusal.status == 503   ? "temporarily_unavailable"
                     : refusal.status == 429 ? "too_many_requests"
                     : refusal.status >= 500 ? "server_error"
                                             : "invalid_request",
                     reason_of(refusal.status), std::string(no_store) + retry_after_field(refusal));
}

bool looks_like_oauth(const Head& head, const Request& request) {
  static const Regex endpoints(R"((?i)/\.well-known/|/(introspect(ion)?|jwks(\.json)?)$)");
  return request.grant || endpoints.found_in(path_of(head));
}

}  // namespace

void find_grant(Request& request, bool at_issuer) {
  if (request.verb != "POST" || request.body.size() > limits::key_search_bytes) return;
  if (!at_issuer && !contains(request.body, "grant_type")) return;
  for (const auto& [name, value] : parameters(request.body)) {
    if (name == "grant_type") request.grant = value;
    if (name.ends_with("assertion")) request.timed_by_server = true;
    if (names_a_secret(name) || name == "code") request.secrets.push_back(value);
  }
  const auto path_has = [&](std::string_view part) { return contains_nocase(request.path, part); };
  if (!request.grant && at_issuer && !path_has("revo") && !path_has("introspect") &&
      !path_has("regist"))
    request.grant = "";
}

std::optional<Duration> token_life(std::string_view body) {
  for (const auto& [name, value] : parameters(body))
    if (const auto life = parse_number<std::int32_t>(value); life && name == "expires_in")
      return std::chrono::seconds(*life);
  return std::nullopt;
}

std::optional<HttpReply> credential_refusal(const Refusal& refusal) {
  switch (refusal.kind) {
    case Refusal::Kind::expired:
      return bearer_error(401, "invalid_token", "The access token expired");
    case Refusal::Kind::scope:
      return bearer_error(403, "insufficient_scope", "The access token lacks the required scope");
    case Refusal::Kind::bad_grant:
      return oauth_error(400, "invalid_grant", "The grant is expired or revoked", no_store);
    case Refusal::Kind::bad_client:
      return oauth_error(401, "invalid_client", "Client authentication failed",
                         fmt::format("{}WWW-Authenticate: Basic realm=\"token\"\r\n", no_store));
    default: return std::nullopt;
  }
}

extern constinit const Protocol oauth_protocol = with_http_traits({
    .name = "oauth",
    .description = "A token endpoint.",
    .issues_credentials = true,
    .describe_request = describe_plain_request,
    .describe_reply = describe_plain_reply,
    .refuse = issuer_refusal,
    .recognizes = looks_like_oauth,
});

}  // namespace squall::protocols
