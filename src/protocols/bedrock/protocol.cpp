#include <fmt/core.h>

#include <array>

#include "base/regex.h"
#include "protocols/aws/aws.h"
#include "protocols/http/operation.h"
#include "protocols/models/model_api.h"

namespace squall::protocols {

extern const Api converse_api, invoke_api;

namespace bedrock {
namespace {

constexpr std::string_view service = "bedrock";

void describe_call(const Head& head, Request& request) {
  describe_model_request(head, request);
  if (request.service.empty() || request.service == service) return;
  // One address may serve all of AWS's APIs, and no call to a model counts as an effect.
  find_operation(head, request);
  if (request.write)
    request.unseen = {
        fmt::format("a write to {} came through a dependency that is a model",
                    operation_name(request.service)),
        "Give the model a dependency of its own, with AWS_ENDPOINT_URL_BEDROCK_RUNTIME."};
}

// InvokeModel counts tokens in its head, whatever the model.
void describe_answer(const Head& head, const Request& request, Reply& reply) {
  describe_model_reply(head, request, reply);
  const auto count = [&](std::string_view name) {
    return std::int64_t{parse_number<std::uint32_t>(head.field(name)).value_or(0)};
  };
  reply.tokens = std::max(reply.tokens, count("x-amzn-bedrock-input-token-count") +
                                            count("x-amzn-bedrock-output-token-count"));
}

// A request that carries an API key has no signature to name the service.
HttpReply refuse(const Refusal& refusal, const Request& request) {
  return aws::refusal(refusal,
                      request.service.empty() ? Request{.service = std::string(service)} : request);
}

// Other servers have an /invoke too, so the request must be signed for Bedrock or carry its key.
bool recognizes(const Head& head, const Request& request) {
  static const Regex paths("/model/.+/invoke$");
  static const Regex api_key("^Bearer (ABSK|bedrock-api-key-)");
  if (paths.found_in(path_of(head)))
    return request.service == service || api_key.found_in(head.field("authorization"));
  const auto* api = model_api(head.method, path_of(head));
  return api == &converse_api || api == &invoke_api;
}

constexpr std::array apis{&converse_api, &invoke_api};

// The usual host depends on the region, so none is assumed.
constexpr std::array providers{
    Provider{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME ANTHROPIC_BEDROCK_BASE_URL", "", ""},
};

}  // namespace
}  // namespace bedrock

extern constinit const Protocol bedrock_protocol = with_model_traits({
    .name = "bedrock",
    .description = "Amazon Bedrock's Converse and InvokeModel.",
    .describe_request = bedrock::describe_call,
    .describe_reply = bedrock::describe_answer,
    .refuse = bedrock::refuse,
    .model_apis = bedrock::apis,
    .recognizes = bedrock::recognizes,
    .providers = bedrock::providers,
});

}  // namespace squall::protocols
