#pragma once

#include <span>

#include "protocols/json.h"
#include "protocols/models/events.h"
#include "protocols/models/model.h"

namespace squall::protocols {

// One model API. `whole` is its reply in the form that is not streamed.
struct ModelApi {
  std::optional<ModelAnswer> (*read)(const bj::value& whole);
  void (*write)(bj::object& whole, const ModelAnswer& turn, bool streamed);
  bj::value (*assemble)(std::span<const bj::value> events);
  std::string (*stream)(const bj::value& whole);
  std::int64_t (*tokens)(const bj::value& whole);
  EventKind (*kind)(const bj::value& event);
  std::string (*error)();
};

extern const ModelApi chat_api, responses_api, messages_api, gemini_api;
const ModelApi& model_api_of(Api api);

std::string data_event(const bj::value& data);
// With an `event:` line that repeats its `type`.
std::string typed_event(const bj::object& data);

// As a model might stream it. A word is never split, so neither is an id.
std::vector<std::string> fragments(std::string_view text);

// The place that an event names by its index; null for one that is out of turn.
bj::object* slot(bj::array& items, std::int64_t index);

inline constexpr std::string_view refusal_text = "I'm sorry, but I can't help with that.";

}  // namespace squall::protocols
