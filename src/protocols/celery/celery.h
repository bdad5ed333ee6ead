#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"

// What Celery, and kombu beneath it, put on the wire.
namespace squall::protocols::celery {

inline constexpr Carrier on_redis{.name = "Celery",
                                  .names_deliveries = true,
                                  .has_envelope = true,
                                  .envelope_mark = "delivery_tag",
                                  .emulates_acks = true,
                                  .acks_early = true};
inline constexpr Carrier on_amqp{.name = "Celery",
                                 .names_deliveries = true,
                                 .pushes = true,
                                 .routes = true,
                                 .has_envelope = true,
                                 .acks_early = true};

// Fills in a message from a Redis list, if it is one of kombu's envelopes.
void open_envelope(Message& message);
// The envelope with another body; nothing for one that cannot be written again as it is.
std::optional<std::string> reseal(std::string_view envelope, std::string_view body);

// Whether a worker that asks for work so is Celery's.
bool polls_priorities(const QueueCommand& receive);
// How long a task that is published so waits in the delay queues that Celery uses with quorum
// queues.
std::optional<Duration> native_delay(std::string_view exchange, std::string_view key);
// Whether the key, channel or exchange is one that workers keep for themselves.
bool is_bookkeeping(std::string_view name);
void describe_result(const std::string& job, std::string_view result, Request& request);
// Amends the description of a Redis command that is Celery's.
void recognise(const std::vector<std::string>& arguments, Request& request);

}  // namespace squall::protocols::celery
