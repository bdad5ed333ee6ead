#include "protocols/events.h"

#include "base/text.h"
#include "protocols/api.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/sse.h"

namespace squall::protocols {

bool is_model(const Api* api) { return api != nullptr && api->serves != nullptr; }
bool is_rpc(const Api* api) { return api != nullptr && api->response_in != nullptr; }

bool outcome_is_last(const Api* api) { return api != nullptr && api->outcome_is_last; }

EventKind kind_of(const Api* api, std::string_view event) {
  const auto text = whole_event_data(event);
  const auto data = trim(text);
  if (data.empty()) return EventKind::ping;
  if (is_model(api) && is_exception_event(event)) return EventKind::last;
  if (data == "[DONE]") return EventKind::last;
  if (api == nullptr) return EventKind::content;
  const auto value = parsed(data);
  return at(value, "/error").is_null() ? api->kind(value) : EventKind::last;
}

std::string ping_event(const Api* api) {
  return std::string(api != nullptr ? api->ping : comment_ping);
}

std::string error_event(const Request& request) {
  if (request.api != nullptr) return request.api->error(request);
  return "event: error\ndata: {\"error\":\"Internal Server Error\"}\n\n";
}

bool holds_response(const Api* api, std::string_view body) {
  return is_rpc(api) && !api->response_in(body).empty();
}

std::string response_with(const Api* api, std::string_view body, std::string_view text) {
  return is_rpc(api) ? api->with_text(api->response_in(body), text) : std::string(text);
}

std::string as_event(const Api* api, std::string_view message) {
  return is_rpc(api) ? api->as_event(message) : std::string(message);
}

std::string garbled_event(std::string_view event) {
  const auto data = whole_event_data(event);
  return with_event_data(event, first_bytes(data, data.size() / 2));
}

}  // namespace squall::protocols
