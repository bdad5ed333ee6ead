#include <fmt/core.h>

#include <array>

#include "protocols/models/model_api.h"

namespace squall::protocols {

extern const Api gemini_api, interactions_api;

namespace {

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
  const bj::object violation{
      {"quotaId", fmt::format("GenerateRequestsPer{}PerProjectPerModel",
                              refusal.kind == Refusal::Kind::quota ? "Day" : "Minute")}};
  bj::array details(1, google_detail("QuotaFailure", {{"violations", bj::array(1, violation)}}));
  if (refusal.retry_after)
    details.push_back(google_detail(
        "RetryInfo", {{"retryDelay", fmt::format("{}s", seconds(*refusal.retry_after))}}));
  return gemini_error(
      429, "RESOURCE_EXHAUSTED",
      "You exceeded your current quota, please check your plan and billing details.", details);
}

HttpReply gemini_refusal(const Refusal& refusal, const Request& request) {
  constexpr std::string_view invalid = "INVALID_ARGUMENT";
  const int status = refusal.status;
  // A bad key gets a 400; only a bad OAuth token gets a 401.
  if (refusal.kind == Refusal::Kind::expired && !lower(request.credential).starts_with("bearer "))
    return gemini_error(400, invalid, "API key expired. Please renew the API key.",
                        bj::array(1, google_detail("ErrorInfo", {{"reason", "API_KEY_INVALID"},
                                                                 {"domain", "googleapis.com"}})));
  if (refusal.kind == Refusal::Kind::too_long)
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

// A CRM has an /interactions too, so there the request must carry Google's header.
bool looks_like_gemini(const Head& head, const Request& /*request*/) {
  const auto* api = model_api(head.method, path_of(head));
  return api == &gemini_api ||
         (api == &interactions_api &&
          (!head.field("x-goog-api-key").empty() || !head.field("x-goog-api-client").empty()));
}

constexpr std::array gemini_apis{&gemini_api, &interactions_api};

constexpr std::array gemini_providers{
    Provider{"GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE", "GEMINI_API_KEY GOOGLE_API_KEY",
             "https://generativelanguage.googleapis.com"},
    Provider{"GOOGLE_VERTEX_BASE_URL", "", ""},
};

}  // namespace

extern constinit const Protocol gemini_protocol = with_model_traits({
    .name = "gemini",
    .description = "The Gemini API.",
    .describe_request = describe_model_request,
    .describe_reply = describe_model_reply,
    .refuse = gemini_refusal,
    .model_apis = gemini_apis,
    .recognizes = looks_like_gemini,
    .providers = gemini_providers,
});

}  // namespace squall::protocols
