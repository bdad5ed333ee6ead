#include "protocols/models/errors.h"

#include <fmt/core.h>

#include "base/random.h"
#include "base/text.h"
#include "protocols/json.h"

namespace squall::protocols {
namespace {

using enum Refusal::Kind;

HttpReply openai_error(int status, std::string_view message, std::string_view type,
                       const bj::value& code = {}, const bj::value& param = {}) {
  return {
      status, fmt::format("{}x-request-id: req_{}\r\n", json_type, random_hex(32)),
      bj::serialize(bj::object{
          {"error",
           bj::object{{"message", message}, {"type", type}, {"param", param}, {"code", code}}}})};
}

HttpReply anthropic_error(int status, std::string_view type, std::string_view message,
                          const bj::object& details = {}) {
  const auto id = "req_" + random_hex(24);
  bj::object error{{"type", type}, {"message", message}};
  if (!details.empty()) error["details"] = details;
  return {status,
          fmt::format("{}request-id: {}\r\n{}", json_type, id,
                      status == 529 ? "x-should-retry: true\r\n" : ""),
          bj::serialize(bj::object{{"type", "error"}, {"error", error}, {"request_id", id}})};
}

bj::object google_detail(std::string_view type, bj::object detail) {
  detail["@type"] = fmt::format("type.googleapis.com/google.rpc.{}", type);
  return detail;
}

HttpReply gemini_error(int status, std::string_view name, std::string_view message,
                       const bj::array& details = {}) {
  bj::object error{{"code", status}, {"message", message}, {"status", name}};
  if (!details.empty()) error["details"] = details;
  return {status, std::string(json_type), bj::serialize(bj::object{{"error", error}})};
}

// Gemini names its wait in the body, and tells a rate from a quota only by the quota's id.
HttpReply gemini_exhausted(const Refusal& refusal) {
  const bj::object violation{{"quotaId", fmt::format("GenerateRequestsPer{}PerProjectPerModel",
                                                     refusal.kind == quota ? "Day" : "Minute")}};
  bj::array details(1, google_detail("QuotaFailure", {{"violations", bj::array(1, violation)}}));
  if (refusal.retry_after)
    details.push_back(google_detail(
        "RetryInfo", {{"retryDelay", fmt::format("{}s", seconds(*refusal.retry_after))}}));
  return gemini_error(
      429, "RESOURCE_EXHAUSTED",
      "You exceeded your current quota, please check your plan and billing details.", details);
}

}  // namespace

HttpReply openai_refusal(const Refusal& refusal, const Request& request) {
  constexpr std::string_view invalid = "invalid_request_error";
  const int status = refusal.status;
  if (refusal.kind == quota)
    return openai_error(
        status, "You exceeded your current quota, please check your plan and billing details.",
        "insufficient_quota", "insufficient_quota");
  if (refusal.kind == too_long)
    return openai_error(status,
                        "This model's maximum context length was exceeded. Please reduce the "
                        "length of the messages.",
                        invalid, "context_length_exceeded",
                        request.api == Api::responses ? "input" : "messages");
  switch (status) {
    case 401:
      return openai_error(status, "Incorrect API key provided.", invalid, "invalid_api_key");
    case 403:
      return openai_error(status, "You have insufficient permissions for this operation.", invalid);
    case 429: break;
    case 503:
      return openai_error(status, "The server is overloaded. Please try again later.",
                          "service_unavailable_error", "server_is_overloaded");
    default:
      return status >= 500
                 ? openai_error(status, "The server had an error while processing your request.",
                                "server_error")
                 : openai_error(status, reason_of(status), invalid);
  }
  const auto& wait = refusal.retry_after;
  auto reply =
      openai_error(status,
                   "Rate limit reached for requests." +
                       (wait ? fmt::format(" Please try again in {}s.", seconds(*wait)) : ""),
                   "requests", "rate_limit_exceeded");
  if (wait)
    reply.fields +=
        fmt::format("{}retry-after-ms: {}\r\n", retry_after_field(refusal), *wait / 1ms);
  return reply;
}

HttpReply anthropic_refusal(const Refusal& refusal) {
  constexpr std::string_view invalid = "invalid_request_error";
  const int status = refusal.status;
  if (refusal.kind == quota)
    return anthropic_error(status, "rate_limit_error", "You have reached your API usage limits.",
                           {{"error_code", "enforced_spend_limit_reached"}});
  if (refusal.kind == too_long)
    return anthropic_error(status, invalid, "prompt is too long: 200001 tokens > 200000 maximum");
  switch (status) {
    case 401: return anthropic_error(status, "authentication_error", "invalid x-api-key");
    case 402:
      return anthropic_error(status, "billing_error", "There is an issue with your billing.");
    case 403:
      return anthropic_error(
          status, "permission_error",
          "Your API key does not have permission to use the specified resource.");
    case 404: return anthropic_error(status, "not_found_error", "Not found");
    case 413:
      return anthropic_error(status, "request_too_large", "Request exceeds the maximum size");
    case 429: break;
    case 504: return anthropic_error(status, "timeout_error", "Request timed out");
    case 529: return anthropic_error(status, "overloaded_error", "Overloaded");
    default:
      return anthropic_error(status, status >= 500 ? "api_error" : invalid, reason_of(status));
  }
  auto reply = anthropic_error(status, "rate_limit_error",
                               "This request would exceed your organization's rate limit.");
  reply.fields += retry_after_field(refusal);
  return reply;
}

HttpReply gemini_refusal(const Refusal& refusal, const Request& request) {
  constexpr std::string_view invalid = "INVALID_ARGUMENT";
  const int status = refusal.status;
  // A bad key gets a 400; only a bad OAuth token gets a 401.
  if (refusal.kind == expired && !lower(request.credential).starts_with("bearer "))
    return gemini_error(400, invalid, "API key expired. Please renew the API key.",
                        bj::array(1, google_detail("ErrorInfo", {{"reason", "API_KEY_INVALID"},
                                                                 {"domain", "googleapis.com"}})));
  if (refusal.kind == too_long)
    return gemini_error(
        status, invalid,
        "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576).");
  switch (status) {
    case 401:
      return gemini_error(status, "UNAUTHENTICATED",
                          "Request had invalid authentication credentials.");
    case 403:
      return gemini_error(status, "PERMISSION_DENIED", "The caller does not have permission");
    case 404: return gemini_error(status, "NOT_FOUND", "Requested entity was not found.");
    case 429: return gemini_exhausted(refusal);
    case 503:
      return gemini_error(status, "UNAVAILABLE",
                          "The model is overloaded. Please try again later.");
    case 504:
      return gemini_error(status, "DEADLINE_EXCEEDED",
                          "Deadline expired before operation could complete.");
    default: return gemini_error(status, status >= 500 ? "INTERNAL" : invalid, reason_of(status));
  }
}

}  // namespace squall::protocols
