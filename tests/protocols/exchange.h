#pragma once

#include <string>

#include "protocols/http/call.h"

namespace squall::protocols {

// A call to a plain HTTP API. `fields` are header lines, each with its CRLF.
inline Request posted(const std::string& path, std::string_view body,
                      const std::string& fields = "", std::string_view host = "api.test",
                      const std::string& verb = "POST") {
  const auto head = verb + " " + path + " HTTP/1.1\r\n" + fields + "\r\n";
  return describe_request(parse_request(head), "", body, http_protocol, host);
}

inline Reply answered_with(const Request& request, std::string_view body,
                           const std::string& fields = "", int status = 200) {
  const auto head = "HTTP/1.1 " + std::to_string(status) + " \r\n" + fields + "\r\n";
  return describe_reply(parse_reply(head), body, http_protocol, request);
}

// What the upstream did, and then "failed" if the agent takes the call to have failed.
inline std::string outcome_of(const Reply& reply) {
  const std::string result = reply.result == Reply::Result::done      ? "done"
                             : reply.result == Reply::Result::refused ? "refused"
                                                                      : "unknown";
  return reply.failed ? result + " failed" : result;
}

}  // namespace squall::protocols
