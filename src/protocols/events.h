#pragma once

#include <string>
#include <string_view>

#include "protocols/call.h"

// What the server-sent events of each API mean.
namespace squall::protocols {

// `last` is the event after which the answer is whole, or known never to be.
enum class EventKind { ping, framing, content, last };

EventKind kind_of(const Api* api, std::string_view event);

// Whether only the last event says if the work was done. Most streams show that by beginning.
bool outcome_is_last(const Api* api);

inline constexpr std::string_view comment_ping = ": ping\n\n";

// What that API sends to keep a stream open, and when it fails in mid-stream.
std::string ping_event(const Api* api);
std::string error_event(const Request& request);

// For an API of JSON-RPC messages: whether the body holds the response, the response with other
// text in place of the tool's, and a message as an event. For any other API the first is false,
// and the others return their last argument.
bool holds_response(const Api* api, std::string_view body);
std::string response_with(const Api* api, std::string_view body, std::string_view text);
std::string as_event(const Api* api, std::string_view message);

// The event, with its data cut off half-way.
std::string garbled_event(std::string_view event);

}  // namespace squall::protocols
