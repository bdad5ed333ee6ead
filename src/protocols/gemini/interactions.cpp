#include "protocols/models/model_api.h"

// Gemini's Interactions. An answer is a list of steps, and a stream sends each in pieces.
namespace squall::protocols {
namespace interactions {
namespace {

bool is_output(const bj::value& step) { return text_at(step, "/type") == "model_output"; }
bool is_call(const bj::value& step) { return text_at(step, "/type") == "function_call"; }

// They are text while a stream is being put together, and an object once they are whole.
std::string arguments_of(const bj::value& call) {
  const auto& arguments = at(call, "/arguments");
  return arguments.is_object() ? bj::serialize(arguments) : text_at(arguments);
}

std::optional<ModelAnswer> read(const bj::value& whole) {
  if (!at(whole, "/steps").is_array()) return std::nullopt;
  ModelAnswer turn;
  for (const auto& step : items_at(whole, "/steps")) {
    // A fetched interaction repeats its input.
    if (text_at(step, "/type") == "user_input") turn = {};
    if (is_call(step))
      turn.calls.push_back({text_at(step, "/id"), text_at(step, "/name"), arguments_of(step)});
    if (!is_output(step)) continue;
    if (at(step, "/error").is_object()) turn.stop = ModelAnswer::Stop::refusal;
    for (const auto& part : items_at(step, "/content")) turn.text += text_at(part, "/text");
  }
  if (text_at(whole, "/status") == "incomplete") turn.stop = ModelAnswer::Stop::length;
  return turn;
}

void write(bj::object& whole, const ModelAnswer& turn, bool streamed) {
  bj::array steps;
  for (const auto& step : as_array(whole["steps"]))
    if (!is_output(step) && !is_call(step)) steps.push_back(step);
  bj::object output{{"type", "model_output"}};
  if (turn.stop == ModelAnswer::Stop::refusal)
    output["error"] = bj::object{{"code", 3}, {"message", "The output was blocked for safety."}};
  else
    output["content"] = bj::array(1, bj::object{{"type", "text"}, {"text", turn.text}});
  if (!turn.text.empty() || turn.calls.empty()) steps.push_back(std::move(output));
  for (const auto& call : turn.calls) {
    // Only a stream can bring half a call.
    auto arguments = streamed ? bj::value(bj::string(call.arguments)) : parsed(call.arguments);
    if (streamed || arguments.is_object())
      steps.push_back(bj::object{{"type", "function_call"},
                                 {"id", call.id},
                                 {"name", call.name},
                                 {"arguments", std::move(arguments)}});
  }
  whole["steps"] = std::move(steps);
  whole["status"] = turn.stop == ModelAnswer::Stop::length ? "incomplete"
                    : turn.calls.empty()                   ? "completed"
                                                           : "requires_action";
}

void add_delta(bj::object& step, const bj::value& delta) {
  const auto type = text_at(delta, "/type");
  if (type == "text") {
    auto& part = first_object(step["content"]);
    step["type"] = "model_output";
    part["type"] = "text";
    as_string(part["text"]).append(text_at(delta, "/text"));
  } else if (type == "arguments_delta") {
    as_string(step["arguments"]).append(text_at(delta, "/arguments"));
  } else if (type == "thought_summary") {
    as_array(step["summary"]).push_back(at(delta, "/content"));
  } else if (const auto* members = delta.if_object()) {
    for (const auto& [key, value] : *members)
      if (key != "type") step[key] = value;
  }
}

bj::value assemble(std::span<const bj::value> events) {
  if (events.empty()) return {};
  bj::object whole;
  bj::array steps;
  for (const auto& event : events) {
    if (const auto* interaction = at(event, "/interaction").if_object())
      for (const auto& [key, value] : *interaction) whole[key] = value;
    if (!text_at(event, "/event_type").starts_with("step.")) continue;
    auto* step = slot(steps, count_at(event, "/index"));
    if (step == nullptr) continue;
    if (const auto* started = at(event, "/step").if_object()) *step = *started;
    add_delta(*step, at(event, "/delta"));
  }
  if (!steps.empty() || !whole.contains("steps")) whole["steps"] = std::move(steps);
  return whole;
}

std::string event_of(const std::string& type, bj::object data) {
  data["event_type"] = type;
  return "event: " + type + "\n" + data_event(data);
}

std::string events_of_step(const bj::value& step, std::size_t index) {
  auto opening = step;
  if (is_output(step)) opening.get_object().erase("content");
  if (is_call(step)) opening.get_object()["arguments"].emplace_object();
  auto out = event_of("step.start", {{"index", index}, {"step", opening}});
  const auto send = [&](const char* type, const char* key, const std::string& text) {
    for (const auto& fragment : fragments(text))
      out += event_of("step.delta",
                      {{"index", index}, {"delta", bj::object{{"type", type}, {key, fragment}}}});
  };
  if (is_output(step)) send("text", "text", text_at(step, "/content/0/text"));
  if (is_call(step)) send("arguments_delta", "arguments", arguments_of(step));
  return out + event_of("step.stop", {{"index", index}});
}

std::string stream(const bj::value& whole) {
  auto closing = whole.get_object();
  closing.erase("steps");
  auto opening = closing;
  opening["status"] = "in_progress";
  opening.erase("usage");
  auto out = event_of("interaction.created", {{"interaction", opening}});
  const auto& steps = items_at(whole, "/steps");
  for (std::size_t i = 0; i < steps.size(); ++i) out += events_of_step(steps[i], i);
  return out + event_of("interaction.completed", {{"interaction", closing}}) +
         "event: done\ndata: [DONE]\n\n";
}

std::int64_t tokens(const bj::value& whole) { return count_at(whole, "/usage/total_tokens"); }

EventKind kind(const bj::value& event) {
  if (text_at(event, "/event_type") == "interaction.completed") return EventKind::last;
  const auto delta = text_at(event, "/delta/type");
  return delta == "text" || delta == "arguments_delta" ? EventKind::content : EventKind::framing;
}

std::string error(const Request& /*request*/) {
  return event_of(
      "error",
      {{"error", bj::object{{"code", "unavailable"}, {"message", "The model is overloaded."}}}});
}

bool serves(std::string_view path) { return path.ends_with("/interactions"); }

}  // namespace
}  // namespace interactions

extern const Api interactions_api{.kind = interactions::kind,
                                  .error = interactions::error,
                                  .serves = interactions::serves,
                                  .read = interactions::read,
                                  .write = interactions::write,
                                  .assemble = interactions::assemble,
                                  .stream = interactions::stream,
                                  .tokens = interactions::tokens};

}  // namespace squall::protocols
