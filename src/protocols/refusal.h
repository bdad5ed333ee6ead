#pragma once

#include <string>
#include <string_view>

#include "protocols/call.h"

namespace squall::protocols {

// A reply with the refusal's status and wait, and this JSON body.
HttpReply json_refusal(const Refusal& refusal, std::string body);

inline constexpr std::string_view json_type = "Content-Type: application/json\r\n";
std::string_view reason_of(int status);
// A header line, or nothing if there is no wait. The field holds whole seconds, so the wait is
// rounded up.
std::string retry_after_field(const Refusal& refusal);

// squall's own error, for a malformed request or an upstream that it cannot reach.
HttpReply proxy_error(int status, std::string_view message);

}  // namespace squall::protocols
