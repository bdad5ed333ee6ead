#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "wire/call.h"
#include "wire/http_head.h"

// What an HTTP exchange means.
namespace squall::wire {

// The named field; with no name, x-squall-task, else the trace id of a valid traceparent.
std::string_view task_key(const Head& request, std::string_view field);

// The string or number at a JSON pointer in the first bytes of a document, which may be cut off.
std::string json_key(std::string_view body, std::string_view pointer);

// `prefix` is the path of the upstream's URL; `body` has no chunk framing.
Request describe_request(const Head& head, std::string_view prefix, std::string_view body,
                         Dialect dialect);
Reply describe_reply(const Head& head, std::string_view body, Dialect dialect);

bool is_event_stream(const Head& reply);

// An OAuth discovery document names the token endpoint by its absolute URL, which would lead
// refreshes past squall. Gives the document with that URL moved from one origin to the other.
bool is_discovery(const Request& request);
std::optional<std::string> move_token_endpoint(std::string_view document, std::string_view from,
                                               std::string_view to);

}  // namespace squall::wire
