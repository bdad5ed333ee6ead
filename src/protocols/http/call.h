#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/call.h"
#include "protocols/http/head.h"

// What an HTTP exchange means.
namespace squall::protocols {

// The named field; with no name, x-squall-task, else the trace id of a valid traceparent.
std::string_view task_key(const Head& request, std::string_view field);

// Of a W3C traceparent; empty if that is not valid.
std::string_view trace_id(std::string_view parent);

// The string or number at a JSON pointer in the first bytes of a document, which may be cut off.
std::string json_key(std::string_view body, std::string_view pointer);

// `prefix` is the path of the upstream's URL; `body` has no chunk framing.
Request describe_request(const Head& head, std::string_view prefix, std::string_view body,
                         Dialect dialect);
Reply describe_reply(const Head& head, std::string_view body, Dialect dialect,
                     const Request& request = {});

// The id of what a write made, from its JSON reply; empty if it names none.
std::string made_id(std::string_view reply);

bool is_event_stream(const Head& reply);

}  // namespace squall::protocols
