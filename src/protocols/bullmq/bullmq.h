#pragma once

#include <string>
#include <vector>

#include "protocols/call.h"
#include "protocols/redis/resp.h"

// What BullMQ's Lua scripts mean. Their hashes change with each release, so a script is known by
// its keys, which are `PREFIX:QUEUE:NAME`.
namespace squall::protocols::bullmq {

inline constexpr Carrier carrier{
    .name = "BullMQ", .names_deliveries = true, .has_envelope = true, .keeps_jobs = true};

// Amends the description of a Redis command that is BullMQ's.
void recognise(const std::vector<std::string>& arguments, Request& request);
void read_reply(const QueueCommand& command, const Resp& reply, Reply& result);

// The command that removes a job from every state, if its data is `data` or holds `mark`.
std::vector<std::string> removal(const Message& job, const std::string& mark);

}  // namespace squall::protocols::bullmq
