#include <fmt/core.h>

#include "base/regex.h"
#include "protocols/models/model_api.h"

// Bedrock's Converse and ConverseStream. An event's members tell its type, so only its data is
// read. A tool's `input` is an object; while it is unfinished, its text stands there.
namespace squall::protocols {
namespace converse {
namespace {

const bj::array& blocks_of(const bj::value& whole) {
  return items_at(whole, "/output/message/content");
}

void set_blocks(bj::object& whole, bj::array blocks) {
  whole["output"].emplace_object()["message"] =
      bj::object{{"role", "assistant"}, {"content", std::move(blocks)}};
}

std::string input_of(const bj::value& use) {
  const auto& input = at(use, "/input");
  return input.is_string() ? text_at(input) : bj::serialize(input);
}

// The model's own tools, such as a web search, are nothing for the agent to run.
bool calls_agents_tool(const bj::value& block) {
  return at(block, "/toolUse").is_object() && at(block, "/toolUse/type") != "server_tool_use";
}

std::optional<ModelAnswer> read(const bj::value& whole) {
  if (!at(whole, "/output/message").is_object()) return std::nullopt;
  ModelAnswer turn;
  for (const auto& block : blocks_of(whole)) {
    turn.text += text_at(block, "/text");
    for (const auto& cited : items_at(block, "/citationsContent/content"))
      turn.text += text_at(cited, "/text");
    if (const auto& use = at(block, "/toolUse"); calls_agents_tool(block))
      turn.calls.push_back({text_at(use, "/toolUseId"), text_at(use, "/name"), input_of(use)});
  }
  const auto reason = text_at(whole, "/stopReason");
  if (reason == "max_tokens") turn.stop = ModelAnswer::Stop::length;
  if (reason == "content_filtered" || reason == "guardrail_intervened")
    turn.stop = ModelAnswer::Stop::refusal;
  return turn;
}

void write(bj::object& whole, const ModelAnswer& turn, bool streamed) {
  bj::array blocks;
  const bj::value original = whole;
  for (const auto& block : blocks_of(original))
    if (block.is_object() && at(block, "/text").is_null() &&
        at(block, "/citationsContent").is_null() && !calls_agents_tool(block))
      blocks.push_back(block);
  const bool refuses = turn.stop == ModelAnswer::Stop::refusal;
  if (refuses || !turn.text.empty())
    blocks.push_back(bj::object{{"text", refuses ? std::string(refusal_text) : turn.text}});
  for (const auto& call : turn.calls) {
    auto input = streamed ? bj::value(call.arguments) : parsed(call.arguments);
    if (!streamed) as_object(input);
    blocks.push_back(bj::object{
        {"toolUse", bj::object{{"toolUseId", call.id}, {"name", call.name}, {"input", input}}}});
  }
  set_blocks(whole, std::move(blocks));
  whole["stopReason"] = turn.stop == ModelAnswer::Stop::length ? "max_tokens"
                        : refuses                              ? "content_filtered"
                        : turn.calls.empty()                   ? "end_turn"
                                                               : "tool_use";
}

void add_delta(bj::object& block, const bj::value& delta) {
  if (at(delta, "/text").is_string()) as_string(block["text"]).append(text_at(delta, "/text"));
  if (at(delta, "/toolUse").is_object())
    as_string(as_object(block["toolUse"])["input"]).append(text_at(delta, "/toolUse/input"));
  const auto& reasoning = at(delta, "/reasoningContent");
  if (at(reasoning, "/redactedContent").is_string()) block["reasoningContent"] = reasoning;
  for (const std::string key : {"text", "signature"})
    if (const auto& more = at(reasoning, "/" + key); more.is_string())
      as_string(as_object(as_object(block["reasoningContent"])["reasoningText"])[key])
          .append(more.get_string());
}

bj::value assemble(std::span<const bj::value> events) {
  if (events.empty()) return {};
  bj::object whole;
  bj::array blocks;
  for (const auto& event : events) {
    if (at(event, "/contentBlockIndex").is_null()) {
      // Bedrock pads each event with a member `p`.
      for (const auto& [key, value] : event.get_object())
        if (key != "role" && key != "p") whole[key] = value;
      continue;
    }
    // A block with nothing in it has no events, so an index may be left out.
    const auto index =
        std::min<std::int64_t>(count_at(event, "/contentBlockIndex"), std::ssize(blocks) + 1);
    if (index > std::ssize(blocks)) blocks.emplace_back(bj::object());
    auto& block = *slot(blocks, index);
    if (const auto* start = at(event, "/start").if_object()) block = *start;
    add_delta(block, at(event, "/delta"));
    const bool stops = at(event, "/start").is_null() && at(event, "/delta").is_null();
    if (auto* use = block.if_contains("toolUse"); use != nullptr && text_at(*use, "/input").empty())
      as_object(*use)["input"] = stops ? "{}" : "";
  }
  set_blocks(whole, std::move(blocks));
  return whole;
}

std::string named_event(std::string_view type, const bj::object& data) {
  return fmt::format("event: {}\n{}", type, data_event(data));
}

std::string stream_block(const bj::value& block, std::size_t index) {
  std::string out;
  const auto send = [&](std::string_view key, const bj::value& value) {
    out += named_event("contentBlockDelta",
                       {{"contentBlockIndex", index}, {"delta", bj::object{{key, value}}}});
  };
  if (const auto* use = at(block, "/toolUse").if_object()) {
    auto start = *use;
    start.erase("input");
    out = named_event("contentBlockStart",
                      {{"contentBlockIndex", index}, {"start", bj::object{{"toolUse", start}}}});
    for (const auto& text : fragments(input_of(*use))) send("toolUse", bj::object{{"input", text}});
  }
  for (const auto& text : fragments(text_at(block, "/text"))) send("text", bj::value(text));
  const auto& reasoning = at(block, "/reasoningContent");
  if (at(reasoning, "/redactedContent").is_string()) send("reasoningContent", reasoning);
  for (const std::string key : {"text", "signature"})
    if (const auto& text = at(reasoning, "/reasoningText/" + key); text.is_string())
      send("reasoningContent", bj::object{{key, text}});
  return out.empty() ? out : out + named_event("contentBlockStop", {{"contentBlockIndex", index}});
}

std::string stream(const bj::value& whole) {
  auto out = named_event("messageStart", {{"role", "assistant"}});
  std::size_t index = 0;
  for (const auto& block : blocks_of(whole))
    if (const auto events = stream_block(block, index); !events.empty()) {
      out += events;
      ++index;
    }
  bj::object stop;
  bj::object metadata;
  for (const auto& [key, value] : whole.get_object())
    if (key != "output")
      (key == "stopReason" || key == "additionalModelResponseFields" ? stop : metadata)[key] =
          value;
  out += named_event("messageStop", stop);
  return metadata.contains("usage") ? out + named_event("metadata", metadata) : out;
}

std::int64_t tokens(const bj::value& whole) {
  const auto& usage = at(whole, "/usage");
  return std::max(count_at(usage, "/totalTokens"), count_at(usage, "/inputTokens") +
                                                       count_at(usage, "/outputTokens") +
                                                       count_at(usage, "/cacheReadInputTokens") +
                                                       count_at(usage, "/cacheWriteInputTokens"));
}

EventKind kind(const bj::value& event) {
  if (!text_at(event, "/stopReason").empty()) return EventKind::last;
  const bool says =
      !text_at(event, "/delta/text").empty() || !text_at(event, "/delta/toolUse/input").empty();
  return says ? EventKind::content : EventKind::framing;
}

std::string error(const Request& /*request*/) {
  return named_event("internalServerException",
                     {{"message",
                       "The system encountered an unexpected error during processing. Try your "
                       "request again."}});
}

bool serves(std::string_view path) {
  static const Regex paths("/model/.+/converse(-stream)?$");
  return paths.found_in(path);
}

}  // namespace
}  // namespace converse

extern const Api converse_api{.kind = converse::kind,
                              .error = converse::error,
                              .binary_events = true,
                              .serves = converse::serves,
                              .read = converse::read,
                              .write = converse::write,
                              .assemble = converse::assemble,
                              .stream = converse::stream,
                              .tokens = converse::tokens};

}  // namespace squall::protocols
