#include "faults/model.h"

#include "base/text.h"
#include "faults/fault.h"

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

}  // namespace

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
      if (!earlier) return std::nullopt;
      return protocols::ModelAnswer{.calls = {{id_after(earlier->id), earlier->name,
                                               earlier->arguments, earlier->signature}}};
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
