#include "protocols/models/model_api.h"

// Anthropic's Messages. A tool's `input` is an object; while it is unfinished, its text stands
// there.
namespace squall::protocols {
namespace messages {
namespace {

std::string input_of(const bj::value& block) {
  const auto& input = at(block, "/input");
  return input.is_string() ? text_at(input) : bj::serialize(input);
}

std::optional<ModelAnswer> read(const bj::value& whole) {
  if (!at(whole, "/content").is_array()) return std::nullopt;
  ModelAnswer turn;
  for (const auto& block : items_at(whole, "/content")) {
    if (text_at(block, "/type") == "text") turn.text += text_at(block, "/text");
    if (text_at(block, "/type") == "tool_use")
      turn.calls.push_back({text_at(block, "/id"), text_at(block, "/name"), input_of(block)});
  }
  if (text_at(whole, "/stop_reason") == "max_tokens") turn.stop = ModelAnswer::Stop::length;
  if (text_at(whole, "/stop_reason") == "refusal") turn.stop = ModelAnswer::Stop::refusal;
  return turn;
}

void write(bj::object& whole, const ModelAnswer& turn, bool streamed) {
  // A text that stays the same keeps its blocks, and so its citations.
  const bool same_text = read(whole).value_or(ModelAnswer{}).text == turn.text;
  bj::array content;
  for (const auto& block : as_array(whole["content"]))
    if (const auto type = text_at(block, "/type");
        block.is_object() && (type != "text" || same_text) && type != "tool_use")
      content.push_back(block);
  if (!same_text && !turn.text.empty())
    content.push_back(bj::object{{"type", "text"}, {"text", turn.text}});
  for (const auto& call : turn.calls) {
    auto input = streamed ? bj::value(call.arguments) : parsed(call.arguments);
    if (!streamed) as_object(input);
    content.push_back(
        bj::object{{"type", "tool_use"}, {"id", call.id}, {"name", call.name}, {"input", input}});
  }
  whole["content"] = std::move(content);
  whole["stop_reason"] = turn.stop == ModelAnswer::Stop::length    ? "max_tokens"
                         : turn.stop == ModelAnswer::Stop::refusal ? "refusal"
                         : turn.calls.empty()                      ? "end_turn"
                                                                   : "tool_use";
}

void add_delta(bj::object& block, const bj::value& delta) {
  for (const std::string key : {"text", "thinking", "signature"})
    if (const auto& more = at(delta, "/" + key); more.is_string())
      as_string(block[key]).append(more.get_string());
  if (const auto& citation = at(delta, "/citation"); citation.is_object())
    as_array(block["citations"]).push_back(citation);
  if (text_at(delta, "/type") == "compaction_delta")
    for (const auto& [key, value] : delta.get_object())
      if (key != "type") block[key] = value;
  if (const auto json = text_at(delta, "/partial_json"); !json.empty())
    as_string(block["input"]).append(json);
}

bj::value assemble(std::span<const bj::value> events) {
  if (events.empty()) return {};
  bj::value whole;
  bj::array content;
  for (const auto& event : events) {
    const auto type = text_at(event, "/type");
    auto* block =
        type.starts_with("content_block_") ? slot(content, count_at(event, "/index")) : nullptr;
    if (type == "message_start") {
      whole = at(event, "/message");
    } else if (type == "message_delta") {
      auto& message = as_object(whole);
      if (const auto* delta = at(event, "/delta").if_object())
        for (const auto& [key, value] : *delta) message[key] = value;
      if (const auto& edits = at(event, "/context_management"); !edits.is_null())
        message["context_management"] = edits;
      if (const auto* usage = at(event, "/usage").if_object())
        for (const auto& [key, value] : *usage)
          if (!value.is_null()) as_object(whole.get_object()["usage"])[key] = value;
    } else if (block != nullptr && at(event, "/content_block").is_object()) {
      *block = at(event, "/content_block").get_object();
      if (block->contains("input")) (*block)["input"] = "";
    } else if (block != nullptr) {
      add_delta(*block, at(event, "/delta"));
      if (type == "content_block_stop" && block->contains("input") && block->at("input") == "")
        (*block)["input"] = "{}";
    }
  }
  as_object(whole)["content"] = std::move(content);
  return whole;
}

std::string stream_block(const bj::value& block, std::size_t index) {
  std::string deltas;
  const auto send = [&](std::string_view type, std::string_view key, const auto& text) {
    deltas += typed_event({{"type", "content_block_delta"},
                           {"index", index},
                           {"delta", bj::object{{"type", type}, {key, text}}}});
  };
  auto opening = block.get_object();
  for (const std::string key : {"text", "thinking", "signature"}) {
    if (!opening.contains(key)) continue;
    for (const auto& text : fragments(text_at(opening[key]))) send(key + "_delta", key, text);
    opening[key] = "";
  }
  for (const auto& citation : items_at(block, "/citations"))
    send("citations_delta", "citation", citation);
  if (at(block, "/citations").is_array()) opening["citations"].emplace_array();
  if (text_at(block, "/type") == "compaction") {
    auto delta = opening;
    delta["type"] = "compaction_delta";
    deltas += typed_event({{"type", "content_block_delta"}, {"index", index}, {"delta", delta}});
    opening["content"] = nullptr;
  }
  if (opening.contains("input")) {
    for (const auto& text : fragments(input_of(block)))
      send("input_json_delta", "partial_json", text);
    opening["input"].emplace_object();
  }
  return typed_event(
             {{"type", "content_block_start"}, {"index", index}, {"content_block", opening}}) +
         deltas + typed_event({{"type", "content_block_stop"}, {"index", index}});
}

std::string stream(const bj::value& whole) {
  auto opening = whole.get_object();
  opening["content"].emplace_array();
  opening["stop_reason"] = nullptr;
  auto out = typed_event({{"type", "message_start"}, {"message", opening}});
  const auto& content = items_at(whole, "/content");
  for (std::size_t i = 0; i < content.size(); ++i) out += stream_block(content[i], i);
  bj::object delta{{"stop_reason", at(whole, "/stop_reason")}, {"stop_sequence", nullptr}};
  if (const auto& container = at(whole, "/container"); !container.is_null())
    delta["container"] = container;
  bj::object closing{
      {"type", "message_delta"},
      {"delta", delta},
      {"usage", bj::object{{"output_tokens", count_at(whole, "/usage/output_tokens")}}}};
  if (const auto& edits = at(whole, "/context_management"); !edits.is_null())
    closing["context_management"] = edits;
  out += typed_event(closing);
  return out + typed_event({{"type", "message_stop"}});
}

std::int64_t tokens(const bj::value& whole) {
  const auto& usage = at(whole, "/usage");
  return count_at(usage, "/input_tokens") + count_at(usage, "/output_tokens") +
         count_at(usage, "/cache_read_input_tokens") +
         count_at(usage, "/cache_creation_input_tokens");
}

EventKind kind(const bj::value& event) {
  const auto type = text_at(event, "/type");
  if (type == "ping") return EventKind::ping;
  if (type == "message_stop" || !text_at(event, "/delta/stop_reason").empty())
    return EventKind::last;
  const bool says =
      !text_at(event, "/delta/text").empty() || !text_at(event, "/delta/partial_json").empty();
  return says ? EventKind::content : EventKind::framing;
}

std::string error(const Request& /*request*/) {
  return typed_event(
      {{"type", "error"},
       {"error", bj::object{{"type", "overloaded_error"}, {"message", "Overloaded"}}}});
}

bool serves(std::string_view path) {
  return (path.ends_with("/messages") && !contains(path, "/threads/")) ||
         (lower(path).ends_with("rawpredict") && !contains(path, "/count-tokens:"));
}

}  // namespace
}  // namespace messages

extern const Api messages_api{.kind = messages::kind,
                              .error = messages::error,
                              .ping = "event: ping\ndata: {\"type\":\"ping\"}\n\n",
                              .serves = messages::serves,
                              .read = messages::read,
                              .write = messages::write,
                              .assemble = messages::assemble,
                              .stream = messages::stream,
                              .tokens = messages::tokens};

}  // namespace squall::protocols
