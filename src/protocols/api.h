#pragma once

#include <span>

#include "protocols/events.h"
#include "protocols/json.h"
#include "protocols/models/model.h"

// Include this from .cpp files in protocols/ only.
namespace squall::protocols {

struct Api {
  // Its stream of server-sent events: what an event's data means, what the server sends when it
  // fails in mid-stream, and what it sends to keep the stream open.
  EventKind (*kind)(const bj::value& data) = nullptr;
  std::string (*error)(const Request& request) = nullptr;
  std::string_view ping = comment_ping;
  bool binary_events = false;    // it sends those events as frames; see http/binary_events.h
  bool outcome_is_last = false;  // only the last event says whether the work was done

  // Set for an API whose requests are JSON-RPC messages, each with one response; see events.h.
  std::string (*response_in)(std::string_view body) = nullptr;
  std::string (*with_text)(std::string_view response, std::string_view text) = nullptr;
  std::string (*as_event)(std::string_view message) = nullptr;

  // Set for a model's API; a remote agent's has only `read` and `assemble`.
  // `whole` is a reply in the form that is not streamed. Gateways and
  // clouds put their own prefixes before a path, so `serves` looks only at its end.
  bool (*serves)(std::string_view path) = nullptr;
  std::optional<ModelAnswer> (*read)(const bj::value& whole) = nullptr;
  void (*write)(bj::object& whole, const ModelAnswer& turn, bool streamed) = nullptr;
  bj::value (*assemble)(std::span<const bj::value> events) = nullptr;
  std::string (*stream)(const bj::value& whole) = nullptr;
  std::int64_t (*tokens)(const bj::value& whole) = nullptr;
  // Set where the provider keeps the conversation. Returns whether it changed the request.
  bool (*introduce)(bj::object& request, std::span<const ToolCall> calls) = nullptr;
};

}  // namespace squall::protocols
