#include "protocols/refusal.h"

#include <fmt/core.h>

#include <boost/beast/http/status.hpp>

#include "base/text.h"
#include "protocols/mcp/mcp.h"
#include "protocols/models/errors.h"

namespace squall::protocols {
namespace {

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

}  // namespace

std::string_view reason_of(int status) {
  namespace http = boost::beast::http;
  const auto known = http::int_to_status(static_cast<unsigned>(status));
  if (known == http::status::unknown) return "Error";
  const auto reason = http::obsolete_reason(known);
  return {reason.data(), reason.size()};
}

std::string retry_after_field(const Refusal& refusal) {
  if (!refusal.retry_after) return "";
  return fmt::format("Retry-After: {}\r\n",
                     std::chrono::ceil<std::chrono::seconds>(*refusal.retry_after).count());
}

std::string HttpReply::bytes(bool close, bool to_head_request) const {
  return fmt::format("HTTP/1.1 {} {}\r\n{}Content-Length: {}\r\n{}\r\n{}", status,
                     reason_of(status), fields, body.size(), close ? "Connection: close\r\n" : "",
                     to_head_request ? "" : body);
}

HttpReply http_refusal(const Refusal& refusal, Dialect dialect, const Request& request) {
  constexpr std::string_view no_store = "Cache-Control: no-store\r\n";
  if (dialect == Dialect::openai) return openai_refusal(refusal, request);
  if (dialect == Dialect::anthropic) return anthropic_refusal(refusal);
  if (dialect == Dialect::gemini) return gemini_refusal(refusal, request);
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
    default: break;
  }
  const auto reason = reason_of(refusal.status);
  const auto wait = retry_after_field(refusal);
  if (dialect == Dialect::oauth)
    return oauth_error(refusal.status,
                       refusal.status == 503   ? "temporarily_unavailable"
                       : refusal.status == 429 ? "too_many_requests"
                       : refusal.status >= 500 ? "server_error"
                                               : "invalid_request",
                       reason, std::string(no_store) + wait);
  return {refusal.status, std::string(json_type) + wait,
          request.api == Api::mcp
              ? rpc_refusal(refusal, request.rpc)
              : fmt::format(R"({{"error":"{}"}})",
                            refusal.kind == Refusal::Kind::quota ? "Quota exceeded" : reason)};
}

std::string redis_refusal(const Refusal& refusal, std::string_view verb) {
  switch (refusal.kind) {
    case Refusal::Kind::unavailable: return "-LOADING Redis is loading the dataset in memory\r\n";
    case Refusal::Kind::expired: return "-NOAUTH Authentication required.\r\n";
    case Refusal::Kind::scope:
      return fmt::format("-NOPERM this user has no permissions to run the '{}' command\r\n",
                         printable(lower(verb)));
    default: return "-WRONGPASS invalid username-password pair or user is disabled.\r\n";
  }
}

HttpReply proxy_error(int status, std::string_view message) {
  return {status, "Content-Type: text/plain; charset=utf-8\r\n",
          fmt::format("squall: {}\n", message)};
}

}  // namespace squall::protocols
