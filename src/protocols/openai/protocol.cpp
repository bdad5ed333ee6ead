#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/random.h"
#include "base/regex.h"
#include "protocols/http/sse.h"
#include "protocols/models/model_api.h"

namespace squall::protocols {

extern const Api chat_api, responses_api;

namespace {

HttpReply openai_error(int status, std::string_view message, std::string_view type,
                       const bj::value& code = {}, const bj::value& param = {}) {
  return {
      status, fmt::format("{}x-request-id: req_{}\r\n", json_type, random_hex(32)),
      bj::serialize(bj::object{
          {"error",
           bj::object{{"message", message}, {"type", type}, {"param", param}, {"code", code}}}})};
}

HttpReply openai_refusal(const Refusal& refusal, const Request& request) {
  constexpr std::string_view invalid = "invalid_request_error";
  const int status = refusal.status;
  if (refusal.kind == Refusal::Kind::quota)
    return openai_error(
        status, "You exceeded your current quota, please check your plan and billing details.",
        "insufficient_quota", "credit_balance_exhausted");
  if (refusal.kind == Refusal::Kind::too_long)
    return openai_error(status,
                        "This model's maximum context length was exceeded. Please reduce the "
                        "length of the messages.",
                        invalid, "context_length_exceeded",
                        request.api == &responses_api ? "input" : "messages");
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

// A Response that runs in the background is fetched, or its stream resumed, by its id.
bool fetches_response(const Request& request) {
  static const Regex path("/responses/[^/]+$");
  return request.verb == "GET" && path.found_in(request.path);
}

void describe_openai_request(const Head& head, Request& request) {
  describe_model_request(head, request);
  if (!fetches_response(request)) return;
  request.opaque = false;
  request.api = &responses_api;
}

// Embeddings and legacy completions report their usage as a chat does.
void describe_openai_reply(const Head& head, const Request& request, Reply& reply) {
  describe_model_reply(head, request, reply);
  if (request.api == nullptr) reply.tokens = tokens_in(&chat_api, reply.body);
  if (!fetches_response(request)) return;
  const auto completes = [](const std::string& event) {
    return text_at(parsed(whole_event_data(event)), "/type") == "response.completed";
  };
  reply.resumed = reply.streamed ? std::ranges::any_of(EventSplitter().feed(reply.body), completes)
                                 : text_at(parsed(reply.body), "/status") == "completed";
}

// A survey tool has a /responses too, so on every path but a chat's the body must name a model.
bool looks_like_openai(const Head& head, const Request& request) {
  const auto path = path_of(head);
  const auto* api = model_api(head.method, path);
  const bool may_be =
      api == &responses_api || path.ends_with("/embeddings") || path.ends_with("/completions");
  return api == &chat_api || (may_be && contains(request.body, "\"model\""));
}

constexpr std::array openai_apis{&chat_api, &responses_api};

constexpr std::array openai_providers{
    Provider{"OPENAI_BASE_URL OPENAI_API_BASE", "OPENAI_API_KEY", "https://api.openai.com/v1"},
    Provider{"GROQ_BASE_URL GROQ_API_BASE", "GROQ_API_KEY", "https://api.groq.com"},
    Provider{"AZURE_OPENAI_ENDPOINT AZURE_API_BASE", "", ""},
};

}  // namespace

extern constinit const Protocol openai_protocol = with_model_traits({
    .name = "openai",
    .description = "The OpenAI API, and those like it.",
    .describe_request = describe_openai_request,
    .describe_reply = describe_openai_reply,
    .refuse = openai_refusal,
    .model_apis = openai_apis,
    .recognizes = looks_like_openai,
    .providers = openai_providers,
});

}  // namespace squall::protocols
