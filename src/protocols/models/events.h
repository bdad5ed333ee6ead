#pragma once

#include <string>
#include <string_view>

#include "protocols/call.h"

// What the server-sent events of each API mean.
namespace squall::protocols {

// `last` is the event after which the answer is whole, or known never to be.
enum class EventKind { ping, framing, content, last };

EventKind kind_of(const Api* api, std::string_view event);

inline constexpr std::string_view comment_ping = ": ping\n\n";

// What that API sends to keep a stream open, and when it fails in mid-stream.
std::string ping_event(const Api* api);
std::string error_event(const Request& request);

// The event, with its data cut off half-way.
std::string garbled_event(std::string_view event);

}  // namespace squall::protocols
