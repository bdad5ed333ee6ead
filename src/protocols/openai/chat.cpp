#include "protocols/models/model_api.h"

// OpenAI's Chat Completions.
namespace squall::protocols {
namespace chat {
namespace {

std::optional<ModelAnswer> read(const bj::value& whole) {
  const auto& message = at(whole, "/choices/0/message");
  if (!message.is_object()) return std::nullopt;
  ModelAnswer turn{.text = text_at(message, "/content")};
  for (const auto& call : items_at(message, "/tool_calls"))
    turn.calls.push_back({text_at(call, "/id"), text_at(call, "/function/name"),
                          text_at(call, "/function/arguments"),
                          text_at(call, "/extra_content/google/thought_signature")});
  if (text_at(whole, "/choices/0/finish_reason") == "length") turn.stop = ModelAnswer::Stop::length;
  if (!text_at(message, "/refusal").empty()) turn.stop = ModelAnswer::Stop::refusal;
  return turn;
}

void write(bj::object& whole, const ModelAnswer& turn, bool /*streamed*/) {
  auto& choice = first_object(whole["choices"]);
  choice["finish_reason"] = turn.stop == ModelAnswer::Stop::length ? "length"
                            : turn.calls.empty()                   ? "stop"
                                                                   : "tool_calls";
  auto& message = as_object(choice["message"]);
  const bool refuses = turn.stop == ModelAnswer::Stop::refusal;
  message["content"] =
      refuses || (turn.text.empty() && !turn.calls.empty()) ? bj::value() : bj::value(turn.text);
  if (refuses || message.contains("refusal"))
    message["refusal"] = refuses ? bj::value(refusal_text) : bj::value();
  auto& calls = as_array(message["tool_calls"]);
  calls.resize(turn.calls.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    auto& call = as_object(calls[i]);
    call["id"] = turn.calls[i].id;
    call["type"] = "function";
    call["function"] =
        bj::object{{"name", turn.calls[i].name}, {"arguments", turn.calls[i].arguments}};
    // Gemini serves this API too, and puts its signature here.
    if (!turn.calls[i].signature.empty())
      as_object(as_object(call["extra_content"])["google"])["thought_signature"] =
          turn.calls[i].signature;
  }
  if (calls.empty()) message.erase("tool_calls");
}

void merge(bj::object& into, const bj::value& delta) {
  if (!delta.is_object()) return;
  for (const auto& [key, value] : delta.get_object()) {
    if (value.is_null() || key == "index") continue;
    const bool names = key == "role" || key == "id" || key == "type" || key == "name";
    if (key == "tool_calls") {
      for (const auto& part : items_at(value, "")) {
        auto& calls = as_array(into[key]);
        // Some compatible servers send each call whole, with no index.
        const auto index =
            at(part, "/index").is_null() ? std::ssize(calls) : count_at(part, "/index");
        if (auto* call = slot(calls, index)) merge(*call, part);
      }
    } else if (value.is_object()) {
      merge(as_object(into[key]), value);
    } else if (value.is_string() && !names) {
      as_string(into[key]).append(value.get_string());
    } else if (value != "") {
      into[key] = value;
    }
  }
}

bj::value assemble(std::span<const bj::value> events) {
  if (events.empty()) return {};
  bj::object whole, message;
  bj::value reason;
  for (const auto& event : events) {
    // Azure's events about its content filter have a blank `id`, `object`, `model` and `created`.
    for (const auto& [key, value] : event.get_object())
      if (!value.is_null() && ((value != "" && value != 0) || !whole.contains(key)))
        whole[key] = value;
    for (const auto& choice : items_at(event, "/choices")) {
      if (count_at(choice, "/index") != 0) continue;
      merge(message, at(choice, "/delta"));
      if (!at(choice, "/finish_reason").is_null()) reason = at(choice, "/finish_reason");
    }
  }
  whole["choices"].emplace_array().push_back(
      bj::object{{"index", 0}, {"message", message}, {"finish_reason", reason}});
  return whole;
}

std::string stream(const bj::value& whole) {
  auto chunk = whole.get_object();
  chunk.erase("usage");
  std::string out;
  const auto send = [&](const bj::object& delta, const bj::value& reason = {}) {
    chunk["choices"].emplace_array().push_back(
        bj::object{{"index", 0}, {"delta", delta}, {"finish_reason", reason}});
    out += data_event(chunk);
  };
  const auto send_call = [&](bj::object call, std::size_t index) {
    call["index"] = index;
    send({{"tool_calls", bj::array(1, call)}});
  };
  const auto& message = at(whole, "/choices/0/message");
  auto opening = message.get_object();
  opening.erase("tool_calls");
  opening["role"] = "assistant";
  if (opening["content"].is_string()) opening["content"] = "";
  send(opening);
  for (const auto& text : fragments(text_at(message, "/content"))) send({{"content", text}});
  const auto& calls = items_at(message, "/tool_calls");
  for (std::size_t i = 0; i < calls.size(); ++i) {
    auto call = calls[i].get_object();
    as_object(call["function"])["arguments"] = "";
    send_call(call, i);
    for (const auto& text : fragments(text_at(calls[i], "/function/arguments")))
      send_call({{"function", bj::object{{"arguments", text}}}}, i);
  }
  send({}, at(whole, "/choices/0/finish_reason"));
  if (const auto& usage = at(whole, "/usage"); !usage.is_null()) {
    chunk["choices"].emplace_array();
    chunk["usage"] = usage;
    out += data_event(chunk);
  }
  return out + "data: [DONE]\n\n";
}

std::int64_t tokens(const bj::value& whole) {
  return std::max(
      count_at(whole, "/usage/total_tokens"),
      count_at(whole, "/usage/prompt_tokens") + count_at(whole, "/usage/completion_tokens"));
}

EventKind kind(const bj::value& event) {
  if (!text_at(event, "/choices/0/finish_reason").empty()) return EventKind::last;
  const auto& delta = at(event, "/choices/0/delta");
  const bool says = !text_at(delta, "/content").empty() ||
                    !text_at(delta, "/tool_calls/0/function/arguments").empty();
  return says ? EventKind::content : EventKind::framing;
}

std::string error(const Request& /*request*/) {
  return data_event(bj::object{
      {"error", bj::object{{"message", "The server had an error while processing your request."},
                           {"type", "server_error"},
                           {"param", nullptr},
                           {"code", nullptr}}}});
}

bool serves(std::string_view path) { return path.ends_with("/chat/completions"); }

}  // namespace
}  // namespace chat

extern const Api chat_api{.kind = chat::kind,
                          .error = chat::error,
                          .serves = chat::serves,
                          .read = chat::read,
                          .write = chat::write,
                          .assemble = chat::assemble,
                          .stream = chat::stream,
                          .tokens = chat::tokens};

}  // namespace squall::protocols
