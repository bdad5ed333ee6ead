#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/http/head.h"
#include "protocols/protocol.h"
#include "protocols/refusal.h"

// What an HTTP exchange means.
namespace squall::protocols {

// The request's target without its query.
std::string_view path_of(const Head& request);

// The names and values in a query, a form or a flat JSON object.
std::vector<std::pair<std::string, std::string>> parameters(std::string_view text);

// The value of the header `field`. If that name is empty: the value of x-squall-task, or else the
// trace id of a valid traceparent.
std::string_view task_key(const Head& request, std::string_view field);

// The trace id in a W3C traceparent; empty if the traceparent is not valid.
std::string_view trace_id(std::string_view parent);

// The string or number at a JSON pointer in the first bytes of a document, which may be cut off.
std::string json_key(std::string_view body, std::string_view pointer);

// `prefix` and `host` are the path and the host of the upstream's URL; `body` has no chunk framing.
Request describe_request(const Head& head, std::string_view prefix, std::string_view body,
                         const Protocol& protocol, std::string_view host = {});
Reply describe_reply(const Head& head, std::string_view body, const Protocol& protocol,
                     const Request& request = {});

// Adds the ids, the secrets and the wait that a reply names at the top of its JSON body.
void describe_json_reply(const Head& head, Reply& reply);

// The row, with the traits of every protocol over HTTP.
constexpr Protocol with_http_traits(Protocol row) {
  row.schemes = http_schemes;
  row.over_http = row.paced_replies = true;
  row.shared_connections = false;
  row.error_replies = row.credential_errors = row.reply_bodies = true;
  return row;
}

// The hooks of a plain HTTP API, for the rows of protocols that differ from it only in part.
void describe_plain_request(const Head& head, Request& request);
void describe_plain_reply(const Head& head, const Request& request, Reply& reply);
HttpReply plain_refusal(const Refusal& refusal, const Request& request);

// The id of what a write made, from its JSON reply; empty if it names none.
std::string made_id(std::string_view reply);

bool is_event_stream(const Head& reply);

}  // namespace squall::protocols
