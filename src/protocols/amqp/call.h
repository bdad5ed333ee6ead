#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocols/amqp/frames.h"
#include "protocols/protocol.h"

// What an AMQP method means.
namespace squall::protocols::amqp {

inline constexpr Carrier carrier{
    .name = "AMQP", .names_deliveries = true, .pushes = true, .routes = true};

// The header in which a canary's message names its task.
inline constexpr std::string_view task_header = "x-squall-task";

// What a queue was declared to do with a message that its consumers reject.
struct QueueRules {
  bool dead_letters = false;
  std::optional<std::uint64_t> delivery_limit;  // how often it may come back
  std::string dead_letter_exchange;
  std::string dead_letter_key;
  std::optional<Duration> time_to_live;
};
using Queues = std::map<std::string, QueueRules>;

// A queue that expires its messages into an exchange delays a retry. These give the longest that
// the declared queues may keep a message that is rejected from `queue`, or one that is published to
// it.
std::optional<Duration> delay_after_reject(const Queues& declared, const std::string& queue);
std::optional<Duration> delay_after_publish(const Queues& declared, const std::string& queue,
                                            const Content& content);

// The name and the rules of the queue in a queue.declare.
std::pair<std::string, QueueRules> describe_queue(Reader arguments);
Message describe_message(const std::string& queue, const Content& content,
                         const QueueRules& rules = {});

// Its path is the routing key, after `EXCHANGE/` unless the exchange is the default one.
Request describe_publish(const std::string& exchange, const std::string& key,
                         const Content& content);
Request describe_receive(const std::string& queue, bool acks);
// An ack, a reject or a nack of these deliveries.
Request describe_settling(Method method, bool requeues, std::vector<Message> deliveries);
// What became of a call that concerns these messages.
Reply describe_result(bool done, std::vector<Message> messages, std::string detail = "");

std::unique_ptr<Codec> make_codec(Sink& sink);
std::unique_ptr<BrokerClient> make_client(BrokerClient::Link& link, const Url& url);

}  // namespace squall::protocols::amqp
