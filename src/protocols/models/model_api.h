#pragma once

#include "base/text.h"
#include "protocols/api.h"
#include "protocols/http/call.h"
#include "protocols/protocol.h"
#include "protocols/refusal.h"

// What the folders of the model providers share.
namespace squall::protocols {

constexpr Protocol with_model_traits(Protocol row) {
  row.model_api = row.event_streams = true;
  return with_http_traits(row);
}

// Hooks for a provider's row. They understand the APIs of all providers, as a gateway such as
// LiteLLM serves several at one address.
void describe_model_request(const Head& head, Request& request);
void describe_model_reply(const Head& head, const Request& request, Reply& reply);

std::string data_event(const bj::value& data);
// An event with an `event:` line that repeats its `type`.
std::string typed_event(const bj::object& data);

// The text in pieces, as a model might stream it. A word is never split, so neither is an id.
std::vector<std::string> fragments(std::string_view text);

// The item at an event's index, appended if it is the next one; null if the index skips ahead.
bj::object* slot(bj::array& items, std::int64_t index);

inline constexpr std::string_view refusal_text = "I'm sorry, but I can't help with that.";

}  // namespace squall::protocols
