#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/call.h"

namespace squall::protocols {

// Reads a stream of events that answers requests made on other connections, as when an MCP client
// resumes a reply. On MCP's older HTTP+SSE transport, its first event gives the URL of those
// requests.
class ResponseStream {
 public:
  // The Rpc::reply_key of a request with that query and id. Empty if the query names no session.
  static std::string key_of(std::string_view query, const std::string& id);
  // The same where a header names the session.
  static std::string key_in_session(const std::string& session, const std::string& id);

  // If the event is a response: a reply whose `settles` is its request's key, and whose `body` is
  // the response as it came.
  std::optional<Reply> read(std::string_view event, const std::string& session = "");

 private:
  std::string query_;
};

// What the `body` of such a reply means, now that its request is known.
Reply describe_streamed_response(const Request& request, std::string_view response);

}  // namespace squall::protocols
