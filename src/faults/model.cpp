#include "faults/model.h"

#include "base/text.h"
#include "faults/kind.h"

namespace squall::faults {
namespace {

bool cut_short(std::string& text) {
  if (text.size() < 2) return false;
  text = first_bytes(text, text.size() * 2 / 3);
  return true;
}

// An id has its provider's prefix, and must be new in the conversation.
std::string id_after(const std::string& id) {
  return id.empty() ? "" : id.substr(0, id.find('_') + 1) + random_hex(24);
}

// A provider that keeps the conversation expects a result for each call that it has made, so the
// repeats take those calls' places.
protocols::ModelAnswer repeating(const protocols::ToolCall& earlier,
                                 std::vector<protocols::ToolCall> calls) {
  if (calls.empty()) calls.push_back({.id = id_after(earlier.id)});
  if (calls.front().signature.empty()) calls.front().signature = earlier.signature;
  for (auto& call : calls) {
    call.name = earlier.name;
    call.arguments = earlier.arguments;
  }
  return {.calls = std::move(calls)};
}

using plan::Model;

}  // namespace

Definition define(Model& model, const Site& at) {
  using enum Model::Mode;
  using enum Probe::Scope;
  const plan::Meanings<Model::Mode> modes{{empty, "gives an empty answer"},
                                          {length, "runs out of tokens in mid-answer"},
                                          {refusal, "refuses to answer"},
                                          {bad_arguments, "calls a tool with bad arguments"},
                                          {unknown_tool, "calls a tool that does not exist"},
                                          {repeat_tool_call, "repeats its last tool call"},
                                          {context_overflow, "says that the prompt is too long"}};
  return {.description = "The model's answer is changed.",
          .keys = {{"mode", as::word(model.mode, "mode", modes), "What the model does.",
                    plan::required("add one of: " + join(all_words<Model::Mode>(), ", "))}},
          .effect = std::string(modes.at(model.mode)),
          .needs = {&protocols::Protocol::model_api},
          // A model that is made to say something else can make the agent write something else.
          .risk = {.holds_connection = false, .wrong_write = Risk::WrongWrite::always},
          .probes = {
              {210, "bad-arguments", "answers", "tool-call", 86, stage, "",
               "{} calls a tool with bad arguments", copes, Model{bad_arguments}, at.leads_to_tool,
               true},
              {220, "unknown-tool", "answers", "tool-call", 90, call, "",
               "{} calls a tool that does not exist", copes, Model{unknown_tool}, at.leads_to_tool,
               true},
              {230, "repeat-tool-call", "answers", "repeat", 88, stage, "",
               "{} repeats its last tool call", "Does the agent end, with the work done only once?",
               Model{repeat_tool_call}, at.follows_tool, at.follows_write},
              {240, "length", "answers", "answer", 91, stage, "", "{} runs out of tokens", notices,
               Model{length}, at.asks_model, true},
              {250, "empty", "answers", "answer", 89, call, "", "{} gives an empty answer", copes,
               Model{empty}, at.asks_model, true},
              {260, "refusal", "answers", "answer", 94, call, "", "{} refuses to answer", copes,
               Model{refusal}, at.asks_model, true},
              {270, "context-overflow", "answers", "overflow", 92, call, "",
               "{} says that the prompt is too long", copes, Model{context_overflow}, at.asks_model,
               true}}};
}

std::optional<Action> decide(const plan::Model& model, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted || !protocols::is_model(call.request.api)) return std::nullopt;
  if (model.mode == plan::Model::Mode::context_overflow)
    return refusing({protocols::Refusal::Kind::too_long, 400});
  return Action{.rewrites = true};
}

std::optional<protocols::ModelAnswer> altered(const plan::Model& fault, protocols::ModelAnswer turn,
                                              const std::optional<protocols::ToolCall>& earlier) {
  using Mode = plan::Model::Mode;
  using Stop = protocols::ModelAnswer::Stop;
  switch (fault.mode) {
    case Mode::empty: return protocols::ModelAnswer{};
    case Mode::refusal: return protocols::ModelAnswer{.stop = Stop::refusal};
    case Mode::length:
      if (!cut_short(turn.calls.empty() ? turn.text : turn.calls.back().arguments))
        return std::nullopt;
      turn.stop = Stop::length;
      return turn;
    case Mode::repeat_tool_call:
      return earlier ? std::optional(repeating(*earlier, turn.calls)) : std::nullopt;
    default: break;
  }
  if (turn.calls.empty()) return std::nullopt;
  if (fault.mode == Mode::unknown_tool)
    turn.calls.front().name = "no_such_tool";
  else
    turn.calls.front().arguments = R"({"unexpected_argument":12345})";
  return turn;
}

}  // namespace squall::faults
