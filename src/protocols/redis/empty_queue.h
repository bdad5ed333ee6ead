#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocols/call.h"

// How to make a worker on Redis find its queue empty, whatever waits there.
namespace squall::protocols {

struct EmptyReply {
  std::string bytes;
  Duration after{};  // as long as Redis would have blocked
};

// What Redis answers to this command when no message comes; nothing if it takes no new message.
std::optional<EmptyReply> empty_reply(const std::vector<std::string>& arguments,
                                      const Request& request, bool resp3);

// Changes a BullMQ script that ends one job and takes the next so that it takes none.
std::optional<std::vector<std::string>> without_next_job(std::vector<std::string> arguments,
                                                         const Request& request);

}  // namespace squall::protocols
