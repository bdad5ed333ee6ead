#include "protocols/http/call.h"
#include "protocols/sqs/sqs.h"

namespace squall::protocols {
namespace sqs {
namespace {

bool recognizes(const Head& head, const Request& /*request*/) { return !action_of(head).empty(); }

constexpr Protocol row() {
  auto protocol = with_http_traits({
      .name = "sqs",
      .description = "Amazon SQS, and servers that imitate it.",
      .holds_queues = true,
      .acks_deliveries = true,
      .carrier = &carrier,
      .make_broker_client = make_client,
      .queue_api = &api,
      .describe_request = describe_call,
      .describe_reply = describe_result,
      .refuse = plain_refusal,
      .recognizes = recognizes,
  });
  // A reply holds receipts, and perhaps other people's messages. It is the task that is corrupted.
  protocol.reply_bodies = false;
  return protocol;
}

}  // namespace
}  // namespace sqs

extern constinit const Protocol sqs_protocol = sqs::row();

}  // namespace squall::protocols
