#include "base/text.h"
#include "protocols/http/binary_events.h"
#include "protocols/http/outcome.h"
#include "protocols/http/sse.h"
#include "protocols/models/model_api.h"
#include "protocols/websocket/websocket.h"

namespace squall::protocols {
namespace {

bool is_streamed(std::string_view body) { return !trim(body).starts_with('{'); }

bj::value whole_of(const Api* api, std::string_view body) {
  if (!is_streamed(body)) return parsed(body);
  std::vector<bj::value> events;
  for (const auto& event : EventSplitter().feed(starts_with_frame(body) ? frames_as_text(body).text
                                                                        : std::string(body)))
    if (auto value = parsed(whole_event_data(event)); value.is_object())
      events.push_back(std::move(value));
  return api->assemble(events);
}

}  // namespace

void describe_model_request(const Head& head, Request& request) {
  // The agent asks the model in messages that squall does not read.
  const bool opens_socket = websocket::is_upgrade(head);
  request.api = model_api(request.verb, request.path);
  request.opaque = request.api == nullptr && !opens_socket;
  request.write = request.write || opens_socket;
}

void describe_model_reply(const Head& head, const Request& request, Reply& reply) {
  if (request.api == nullptr) return describe_plain_reply(head, request, reply);
  reply.tokens = tokens_in(request.api, reply.body);
  // The body is not searched for secrets, as a model's `token` is a piece of a word.
  if (reply.streamed) return;
  describe_json_reply(head, reply);
  read_outcome(head, request, reply);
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

const Api* model_api(std::string_view verb, std::string_view path) {
  if (verb != "POST") return nullptr;
  for (const auto* protocol : Protocol::all())
    for (const auto* api : protocol->model_apis)
      if (api->serves(path)) return api;
  return nullptr;
}

std::optional<ModelAnswer> read_turn(const Api* api, std::string_view body) {
  if (api == nullptr || api->read == nullptr) return std::nullopt;
  const auto whole = whole_of(api, body);
  // An answer that is made in the background comes with a later poll.
  const auto status = is_streamed(body) ? "" : text_at(whole, "/status");
  return status == "queued" || status == "in_progress" ? std::nullopt : api->read(whole);
}

std::string with_turn(const Api* api, std::string_view body, const ModelAnswer& turn) {
  auto whole = whole_of(api, body);
  api->write(as_object(whole), turn, is_streamed(body));
  return is_streamed(body) ? api->stream(whole) : bj::serialize(whole);
}

std::optional<std::string> with_calls_introduced(const Api* api, std::string_view request,
                                                 const std::vector<ToolCall>& calls) {
  if (calls.empty() || !is_model(api) || api->introduce == nullptr) return std::nullopt;
  auto value = parsed(request);
  if (!api->introduce(as_object(value), calls)) return std::nullopt;
  return bj::serialize(value);
}

std::int64_t tokens_in(const Api* api, std::string_view body) {
  return is_model(api) ? api->tokens(whole_of(api, body)) : 0;
}

}  // namespace squall::protocols
