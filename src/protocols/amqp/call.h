#pragma once

#include <string>
#include <vector>

#include "protocols/amqp/frames.h"
#include "protocols/amqp/topology.h"
#include "protocols/protocol.h"

// What an AMQP method means.
namespace squall::protocols::amqp {

inline constexpr Carrier carrier{
    .name = "AMQP", .names_deliveries = true, .pushes = true, .routes = true};

// The header in which a canary's message names its task.
inline constexpr std::string_view task_header = "x-squall-task";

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
