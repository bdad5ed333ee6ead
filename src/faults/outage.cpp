#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Outage& outage, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  using Mode = plan::Outage::Mode;
  using Break = Action::Break;
  if (!call.targeted) return std::nullopt;
  switch (outage.mode) {
    case Mode::hang: return Action{.breaks = Break::hang};
    case Mode::error: return refusing({.status = outage.status});
    case Mode::lost_reply: return Action{.breaks = Break::lose_reply};
    case Mode::rpc_error:
      if (call.request.rpc.id.empty()) return std::nullopt;
      return refusing({protocols::Refusal::Kind::rpc_error, 200});
    case Mode::tool_error:
      if (call.request.verb != "call") return std::nullopt;
      return refusing({protocols::Refusal::Kind::tool_error, 200});

    case Mode::dead_session:
      if (call.request.rpc.session.empty()) return std::nullopt;
      return refusing({protocols::Refusal::Kind::dead_session, 404});
    // The lab closes the port or kills the service; a call already on a connection is reset.
    case Mode::kill: return Action{.breaks = Break::reset, .kills = true};
    case Mode::refuse:
    case Mode::reset: break;
  }
  return Action{.breaks = Break::reset};
}

}  // namespace squall::faults
