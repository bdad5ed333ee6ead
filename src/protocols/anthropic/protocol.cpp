#include <fmt/core.h>

#include <array>

#include "base/random.h"
#include "protocols/models/model_api.h"

namespace squall::protocols {

extern const Api messages_api;

namespace {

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

HttpReply anthropic_refusal(const Refusal& refusal, const Request& /*request*/) {
  constexpr std::string_view invalid = "invalid_request_error";
  const int status = refusal.status;
  if (refusal.kind == Refusal::Kind::quota)
    return anthropic_error(status, "rate_limit_error", "You have reached your API usage limits.",
                           {{"error_code", "enforced_spend_limit_reached"}});
  if (refusal.kind == Refusal::Kind::too_long)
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

// A chat tool has a /messages too, so the request must name a version of the API.
bool looks_like_anthropic(const Head& head, const Request& request) {
  return model_api(head.method, path_of(head)) == &messages_api &&
         (!head.field("anthropic-version").empty() || contains(request.body, "anthropic_version"));
}

constexpr std::array anthropic_apis{&messages_api};

constexpr std::array anthropic_providers{
    Provider{"ANTHROPIC_BASE_URL ANTHROPIC_API_URL ANTHROPIC_API_BASE",
             "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN", "https://api.anthropic.com"},
    Provider{"ANTHROPIC_VERTEX_BASE_URL", "", ""},
};

}  // namespace

extern constinit const Protocol anthropic_protocol = with_model_traits({
    .name = "anthropic",
    .description = "The Anthropic API.",
    .describe_request = describe_model_request,
    .describe_reply = describe_model_reply,
    .refuse = anthropic_refusal,
    .model_apis = anthropic_apis,
    .recognizes = looks_like_anthropic,
    .providers = anthropic_providers,
});

}  // namespace squall::protocols
