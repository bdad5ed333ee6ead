#include <algorithm>
#include <array>

#include "protocols/models/model_api.h"

// OpenAI's Responses.
namespace squall::protocols {
namespace responses {
namespace {

std::optional<ModelAnswer> read(const bj::value& whole) {
  if (!at(whole, "/output").is_array()) return std::nullopt;
  ModelAnswer turn;
  for (const auto& item : items_at(whole, "/output")) {
    if (text_at(item, "/type") == "function_call")
      turn.calls.push_back(
          {text_at(item, "/call_id"), text_at(item, "/name"), text_at(item, "/arguments")});
    if (text_at(item, "/type") != "message") continue;
    for (const auto& part : items_at(item, "/content")) {
      turn.text += text_at(part, "/text");
      if (text_at(part, "/type") == "refusal") turn.stop = ModelAnswer::Stop::refusal;
    }
  }
  if (text_at(whole, "/incomplete_details/reason") == "max_output_tokens")
    turn.stop = ModelAnswer::Stop::length;
  return turn;
}

// The agent runs these itself, as it does a function.
bool calls_other_tool(const bj::value& item) {
  constexpr std::array types{"custom_tool_call", "shell_call",    "local_shell_call",
                             "apply_patch_call", "computer_call", "mcp_approval_request"};
  return std::ranges::count(types, text_at(item, "/type")) > 0;
}

bj::object text_part(std::string_view text) {
  return {{"type", "output_text"}, {"text", text}, {"annotations", bj::array()}};
}

void write(bj::object& whole, const ModelAnswer& turn, bool /*streamed*/) {
  const bool cut = turn.stop == ModelAnswer::Stop::length;
  const auto* status = cut ? "incomplete" : "completed";
  const auto suffix = text_at(whole["id"]).substr(text_at(whole["id"]).find('_') + 1);
  std::string message_id = "msg_" + suffix;
  std::vector<std::string> call_ids;
  const bool calls_nothing = turn.calls.empty() && (turn.text.empty() || cut);
  bj::array output;
  for (const auto& item : as_array(whole["output"])) {
    if (text_at(item, "/type") == "message")
      message_id = text_at(item, "/id");
    else if (text_at(item, "/type") == "function_call")
      call_ids.push_back(text_at(item, "/id"));
    else if (!calls_nothing || !calls_other_tool(item))
      output.push_back(item);
  }
  if (!turn.text.empty() || turn.calls.empty()) {
    const auto part = turn.stop == ModelAnswer::Stop::refusal
                          ? bj::object{{"type", "refusal"}, {"refusal", refusal_text}}
                          : text_part(turn.text);
    output.push_back(bj::object{{"type", "message"},
                                {"id", message_id},
                                {"status", status},
                                {"role", "assistant"},
                                {"content", bj::array(1, part)}});
  }
  for (std::size_t i = 0; i < turn.calls.size(); ++i)
    output.push_back(
        bj::object{{"type", "function_call"},
                   {"id", i < call_ids.size() ? call_ids[i] : "fc_" + suffix + std::to_string(i)},
                   {"status", status},
                   {"call_id", turn.calls[i].id},
                   {"name", turn.calls[i].name},
                   {"arguments", turn.calls[i].arguments}});
  whole["output"] = std::move(output);
  whole["status"] = status;
  whole["incomplete_details"] =
      cut ? bj::value(bj::object{{"reason", "max_output_tokens"}}) : bj::value();
  if (whole.contains("output_text")) whole["output_text"] = turn.text;
}

EventKind kind(const bj::value& event) {
  const auto type = text_at(event, "/type");
  if (type == "response.completed" || type == "response.incomplete" || type == "response.failed" ||
      type == "error")
    return EventKind::last;
  if (type == "keepalive") return EventKind::ping;
  const bool says =
      type == "response.output_text.delta" || type == "response.function_call_arguments.delta";
  return says ? EventKind::content : EventKind::framing;
}

bj::value assemble(std::span<const bj::value> events) {
  if (events.empty()) return {};
  bj::value whole;
  bj::array output;
  for (const auto& event : events) {
    if (at(event, "/response").is_object()) whole = at(event, "/response");
    const bool names_item = at(event, "/item").is_object();
    auto* item = names_item || kind(event) == EventKind::content
                     ? slot(output, count_at(event, "/output_index"))
                     : nullptr;
    if (item == nullptr) continue;
    if (names_item) {
      *item = at(event, "/item").get_object();
    } else if (text_at(event, "/type") == "response.output_text.delta") {
      (*item)["type"] = "message";
      as_string(first_object((*item)["content"])["text"]).append(text_at(event, "/delta"));
    } else {
      as_string((*item)["arguments"]).append(text_at(event, "/delta"));
    }
  }
  if (items_at(whole, "/output").empty()) as_object(whole)["output"] = std::move(output);
  return whole;
}

class Events {
 public:
  void send(const std::string& type, bj::object event, const bj::object& more = {}) {
    event["type"] = "response." + type;
    event["sequence_number"] = sent_++;
    for (const auto& [key, value] : more) event[key] = value;
    out += typed_event(event);
  }

  // The deltas of one string, and then the whole of it under `key`.
  void send_text(const std::string& type, const bj::object& place, std::string_view key,
                 const std::string& text) {
    for (const auto& fragment : fragments(text))
      send(type + ".delta", place, {{"delta", fragment}});
    send(type + ".done", place, {{key, text}});
  }

  void send_item(const bj::value& item, std::size_t index) {
    const auto type = text_at(item, "/type");
    bj::object place{{"item_id", text_at(item, "/id")}, {"output_index", index}};
    auto opening = item;
    if (type == "message") opening.get_object()["content"].emplace_array();
    if (type == "function_call") opening.get_object()["arguments"] = "";
    send("output_item.added", {{"output_index", index}, {"item", opening}});
    if (type == "function_call")
      send_text("function_call_arguments", place, "arguments", text_at(item, "/arguments"));
    if (type == "message") {
      const auto& part = at(item, "/content/0");
      const std::string key = text_at(part, "/type") == "refusal" ? "refusal" : "text";
      auto blank = part.get_object();
      blank[key] = "";
      place["content_index"] = 0;
      send("content_part.added", place, {{"part", blank}});
      send_text(text_at(part, "/type"), place, key, text_at(part, "/" + key));
      send("content_part.done", place, {{"part", part}});
    }
    send("output_item.done", {{"output_index", index}, {"item", item}});
  }

  std::string out;

 private:
  int sent_ = 0;
};

std::string stream(const bj::value& whole) {
  auto opening = whole.get_object();
  opening["status"] = "in_progress";
  opening["output"].emplace_array();
  opening["usage"] = opening["incomplete_details"] = nullptr;
  opening.erase("output_text");
  Events events;
  events.send("created", {{"response", opening}});
  events.send("in_progress", {{"response", opening}});
  const auto& output = items_at(whole, "/output");
  for (std::size_t i = 0; i < output.size(); ++i) events.send_item(output[i], i);
  events.send(text_at(whole, "/status"), {{"response", whole}});
  return events.out;
}

std::int64_t tokens(const bj::value& whole) {
  return std::max(count_at(whole, "/usage/total_tokens"),
                  count_at(whole, "/usage/input_tokens") + count_at(whole, "/usage/output_tokens"));
}

// The API documents a flat event, and sends this nested one, on which the SDKs throw.
std::string error(const Request& /*request*/) {
  return typed_event(
      {{"type", "error"},
       {"sequence_number", 0},
       {"error", bj::object{{"type", "server_error"},
                            {"code", "server_error"},
                            {"message", "An error occurred while processing your request."},
                            {"param", nullptr}}}});
}

bool introduce(bj::object& request, std::span<const ToolCall> calls) {
  auto& input = as_array(request["input"]);
  const auto item_of = [&](std::string_view type, const ToolCall& call) {
    return std::ranges::find_if(input, [&](const bj::value& item) {
      return text_at(item, "/type") == type && text_at(item, "/call_id") == call.id;
    });
  };
  const auto items = input.size();
  for (const auto& call : calls)
    if (auto* result = item_of("function_call_output", call);
        result != input.end() && item_of("function_call", call) == input.end())
      input.insert(result, bj::object{{"type", "function_call"},
                                      {"call_id", call.id},
                                      {"name", call.name},
                                      {"arguments", call.arguments}});
  return input.size() > items;
}

bool serves(std::string_view path) { return path.ends_with("/responses"); }

}  // namespace
}  // namespace responses

extern const Api responses_api{.kind = responses::kind,
                               .error = responses::error,
                               .serves = responses::serves,
                               .read = responses::read,
                               .write = responses::write,
                               .assemble = responses::assemble,
                               .stream = responses::stream,
                               .tokens = responses::tokens,
                               .introduce = responses::introduce};

}  // namespace squall::protocols
