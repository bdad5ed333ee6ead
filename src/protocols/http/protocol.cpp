#include <fmt/core.h>

#include "protocols/aws/aws.h"
#include "protocols/http/call.h"
#include "protocols/http/operation.h"
#include "protocols/http/outcome.h"
#include "protocols/oauth/oauth.h"
#include "protocols/secrets.h"

namespace squall::protocols {

void describe_plain_request(const Head& head, Request& request) {
  find_secrets_in_body(request.body, request.secrets);
  if (request.write) request.failure_members = failure_members_in(request.body);
  find_operation(head, request);
  if (is_documented_read(head, request)) request.write = false;
}

void describe_plain_reply(const Head& head, const Request& request, Reply& reply) {
  if (!reply.streamed) {
    find_secrets_in_body(reply.body, reply.secrets);
    describe_json_reply(head, reply);
  }
  read_outcome(head, request, reply);
}

HttpReply plain_refusal(const Refusal& refusal, const Request& request) {
  if (!request.service.empty() || request.dialect == Dialect::aws)
    return aws::refusal(refusal, request);
  if (auto reply = credential_refusal(refusal)) return std::move(*reply);
  return json_refusal(refusal,
                      fmt::format(R"({{"error":"{}"}})", refusal.kind == Refusal::Kind::quota
                                                             ? "Quota exceeded"
                                                             : reason_of(refusal.status)));
}

constinit const Protocol http_protocol = with_http_traits({
    .name = "http",
    .description = "Any HTTP API.",
    .earlier_replies = true,
    .event_streams = true,
    .describe_request = describe_plain_request,
    .describe_reply = describe_plain_reply,
    .refuse = plain_refusal,
});

}  // namespace squall::protocols
