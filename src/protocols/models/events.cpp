#include "protocols/models/events.h"

#include "base/text.h"
#include "protocols/http/sse.h"
#include "protocols/mcp/mcp.h"
#include "protocols/models/model_api.h"

namespace squall::protocols {

EventKind kind_of(Api api, std::string_view event) {
  const auto data = event_data(event);
  if (data.empty()) return EventKind::ping;
  if (data == "[DONE]") return EventKind::last;
  if (api == Api::none) return EventKind::content;
  if (api == Api::mcp) return response_id(data) ? EventKind::last : EventKind::framing;
  const auto value = parsed(data);
  return at(value, "/error").is_null() ? model_api_of(api).kind(value) : EventKind::last;
}

std::string ping_event(Api api) {
  return api == Api::messages ? typed_event({{"type", "ping"}}) : ": ping\n\n";
}

std::string error_event(const Request& request) {
  if (is_model(request.api)) return model_api_of(request.api).error();
  if (request.api == Api::mcp) return rpc_event(rpc_refusal({}, request.rpc));
  return "event: error\ndata: {\"error\":\"Internal Server Error\"}\n\n";
}

std::string garbled_event(std::string_view event) {
  const auto data = event_data(event);
  const auto before = event.substr(0, static_cast<std::size_t>(data.begin() - event.begin()));
  return std::string(before).append(first_bytes(data, data.size() / 2)).append("\n\n");
}

}  // namespace squall::protocols
