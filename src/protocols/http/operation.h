#pragma once

#include "protocols/call.h"
#include "protocols/http/head.h"

namespace squall::protocols {

// For an API whose operations share a URL: sets the request's dialect and operation, and whether it
// writes where the dialect says so.
void find_operation(const Head& head, Request& request);

// Whether the request is a POST that a well-known API documents as changing none of its user's
// data. The host or the headers must identify the API: a path alone proves nothing.
bool is_documented_read(const Head& head, const Request& request);

// The text, if it can be the name of an operation; otherwise nothing, as it may be anybody's data.
std::string operation_name(std::string_view text);

}  // namespace squall::protocols
