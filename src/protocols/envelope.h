#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/call.h"

namespace squall::protocols {

// The message's bytes with `other` where its producer put `payload`, as text or as parsed JSON; or
// nothing, if the payload is not there whole. The envelope stays readable, so that the worker's own
// code meets the payload: inside one, what is not JSON travels as a string.
std::optional<std::string> replace_payload(const Message& message, std::string_view payload,
                                           std::string_view other);

}  // namespace squall::protocols
