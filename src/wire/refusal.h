#pragma once

#include <string>
#include <string_view>

#include "wire/call.h"

namespace squall::wire {

struct HttpReply {
  int status = 0;
  std::string fields;  // whole lines
  std::string body;

  std::string bytes(bool close, bool to_head_request = false) const;
};

// The refusal as a real server of that dialect words it.
HttpReply http_refusal(const Refusal& refusal, Dialect dialect);
std::string redis_refusal(const Refusal& refusal, std::string_view verb);

// squall's own complaint, about a malformed request or an upstream that it cannot reach.
HttpReply proxy_error(int status, std::string_view message);

}  // namespace squall::wire
