#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocols/call.h"

// What an upstream has said before, from which faults make their replies. It holds bodies, so it
// stays in memory.
namespace squall::faults {

// One call of a task that squall sent, and its reply.
struct Exchange {
  std::string task;
  std::string dependency;
  std::string name;   // as the history has it, so with no id
  std::string exact;  // the request's digests, as in the history
  std::string normalized_digest;
  std::string path;
  std::string request_body;  // its start
  bool sent_token = false;

  std::optional<protocols::HttpReply> reply;  // unset for one that cannot be sent again
  std::string payload;                        // its body; of an RPC, the tool's own text
  std::vector<std::string> ids;               // of what it says it made
};

// What is known that bears on one call.
struct Precedent {
  std::string task;                               // whose call it is
  const Exchange* usual = nullptr;                // the control's call that is most like it
  const Exchange* earlier = nullptr;              // the very same request, made before
  const protocols::HttpReply* refusal = nullptr;  // what the upstream said to a spoiled token
};

}  // namespace squall::faults
