#include "protocols/response_stream.h"

#include "base/text.h"
#include "protocols/http/sse.h"
#include "protocols/mcp/mcp.h"

namespace squall::protocols {

std::string ResponseStream::key_of(std::string_view query, const std::string& id) {
  for (const auto pair : split(query, '&'))
    if (contains_nocase(pair.substr(0, pair.find('=')), "session"))
      return std::string(pair) + " " + id;
  return "";
}

std::string ResponseStream::key_in_session(const std::string& session, const std::string& id) {
  return session.empty() ? "" : "session " + session + " " + id;
}

std::optional<Reply> ResponseStream::read(std::string_view event, const std::string& session) {
  const auto data = whole_event_data(event);
  if (query_.empty() && !data.starts_with('{')) query_ = data.substr(data.find('?') + 1);
  const auto id = response_id(data);
  if (!id) return std::nullopt;
  const auto key = session.empty() ? key_of(query_, *id) : key_in_session(session, *id);
  if (key.empty()) return std::nullopt;
  return Reply{.body = data, .settles = key, .undescribed = true};
}

Reply describe_streamed_response(const Request& request, std::string_view response) {
  return describe_response(request, response);
}

}  // namespace squall::protocols
