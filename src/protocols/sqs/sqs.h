#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "protocols/http/head.h"
#include "protocols/protocol.h"
#include "protocols/queue_api.h"

// Amazon SQS in its JSON protocol: a POST whose X-Amz-Target names the action, and whose body names
// the queue by its URL. A message's `id` is its receipt handle, and its `key` is its MessageId.
namespace squall::protocols::sqs {

inline constexpr std::string_view target_prefix = "AmazonSQS.";
inline constexpr std::string_view content_type = "application/x-amz-json-1.0";
// The message attribute that marks what squall sends. A worker sees it only if it asks for it.
inline constexpr std::string_view task_attribute = "x-squall-task";

// A body may hold only the characters that XML allows, and at least one.
std::string nearest_body(std::string_view payload);

inline constexpr Carrier carrier{
    .name = "SQS", .names_deliveries = true, .leases = true, .nearest_accepted = nearest_body};

// Empty for a request of any other protocol.
std::string_view action_of(const Head& head);

void describe_call(const Head& head, Request& request);
void describe_result(const Head& head, const Request& request, Reply& reply);

// The URL with another scheme and host. A queue's bare name stays as it is.
std::string url_at(std::string_view url, std::string_view origin);

extern const QueueApi api;

std::unique_ptr<BrokerClient> make_client(BrokerClient::Link& link, const Url& url);

}  // namespace squall::protocols::sqs
