#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"
#include "protocols/http/head.h"

// Whether an upstream did the work, going by its whole reply. An error counts as a refusal only if
// it cannot have come after the work.
namespace squall::protocols {

Reply::Result result_of_status(int status, std::string_view body);

// Corrects a reply with a 2xx status whose body or trailers report an error. `head` has the
// trailers among its fields.
void read_outcome(const Head& head, const Request& request, Reply& reply);

// The same for a JSON value that follows no convention, such as `{"ok": false}`.
void read_plain_outcome(const boost::json::value& body, const Request& request, Reply& reply);

// For the `error` member of a JSON-RPC response.
void read_rpc_error(const boost::json::value& error, Reply& reply);

// For Request::failure_members.
std::vector<std::string> failure_members_in(std::string_view body);

// The trailer fields at the end of a chunked body's bytes.
std::vector<Field> trailers_in(std::string_view end_of_body);

}  // namespace squall::protocols
