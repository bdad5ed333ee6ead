#pragma once

#include <string_view>

#include "protocols/redis/resp.h"

namespace squall::protocols {

// SUBSCRIBE, UNSUBSCRIBE, and their like for patterns and shards.
bool changes_subscriptions(std::string_view verb);

// Tells what Redis sends a subscriber from the replies to its other commands. RESP3 marks the first
// as pushes. In RESP2 they are arrays like any other, and only the connection's state tells.
class Subscriptions {
 public:
  // A command gets one confirmation for each channel that it names, or else one error.
  enum class Kind { reply, confirmation, message };

  // `awaited` says that the next reply is due to a command that changes subscriptions.
  Kind read(const Resp& value, bool awaited);

 private:
  bool has_channels_ = false;
  bool has_shard_channels_ = false;  // Redis counts them apart
};

}  // namespace squall::protocols
