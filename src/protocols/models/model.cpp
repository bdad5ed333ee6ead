#include "base/text.h"
#include "protocols/http/sse.h"
#include "protocols/models/model_api.h"

namespace squall::protocols {
namespace {

bool is_streamed(std::string_view body) { return !trim(body).starts_with('{'); }

bj::value whole_of(Api api, std::string_view body) {
  if (!is_streamed(body)) return parsed(body);
  std::vector<bj::value> events;
  for (const auto& event : EventSplitter().feed(body))
    if (auto value = parsed(event_data(event)); value.is_object())
      events.push_back(std::move(value));
  return model_api_of(api).assemble(events);
}

}  // namespace

const ModelApi& model_api_of(Api api) {
  switch (api) {
    case Api::responses: return responses_api;
    case Api::messages: return messages_api;
    case Api::gemini: return gemini_api;
    default: return chat_api;
  }
}

std::string data_event(const bj::value& data) { return "data: " + bj::serialize(data) + "\n\n"; }

std::string typed_event(const bj::object& data) {
  return "event: " + text_at(data.at("type")) + "\n" + data_event(data);
}

std::vector<std::string> fragments(std::string_view text) {
  std::vector<std::string> found;
  while (!text.empty()) {
    found.emplace_back(text.substr(0, text.find_first_of(" ,", 1)));
    text.remove_prefix(found.back().size());
  }
  return found;
}

bj::object* slot(bj::array& items, std::int64_t index) {
  if (index == std::ssize(items)) items.emplace_back(nullptr);
  return index < std::ssize(items) ? &as_object(items[static_cast<std::size_t>(index)]) : nullptr;
}

// Gateways and clouds put their own prefixes in front, so only the end of the path counts.
Api model_api(std::string_view verb, std::string_view path) {
  if (verb != "POST") return Api::none;
  if (path.ends_with("/chat/completions")) return Api::chat;
  if (path.ends_with("/responses")) return Api::responses;
  if ((path.ends_with("/messages") && !contains(path, "/threads/")) ||
      lower(path).ends_with("rawpredict"))
    return Api::messages;
  return lower(path).ends_with("generatecontent") ? Api::gemini : Api::none;
}

std::optional<ModelAnswer> read_turn(Api api, std::string_view body) {
  return is_model(api) ? model_api_of(api).read(whole_of(api, body)) : std::nullopt;
}

std::string with_turn(Api api, std::string_view body, const ModelAnswer& turn) {
  auto whole = whole_of(api, body);
  model_api_of(api).write(as_object(whole), turn, is_streamed(body));
  return is_streamed(body) ? model_api_of(api).stream(whole) : bj::serialize(whole);
}

std::int64_t tokens_in(Api api, std::string_view body) {
  return model_api_of(api).tokens(whole_of(api, body));
}

}  // namespace squall::protocols
