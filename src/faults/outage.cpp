#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Outage& outage, const Call& call, Progress& /*progress*/,
                             Random& /*random*/) {
  using Mode = plan::Outage::Mode;
  using Break = Action::Break;
  if (!call.targeted) return std::nullopt;
  switch (outage.mode) {
    case Mode::hang: return Action{.breaks = Break::hang};
    case Mode::error: return Action{.breaks = Break::refusal, .refusal = {.status = outage.status}};
    case Mode::lost_reply: return Action{.breaks = Break::lose_reply};
    // The lab closes the port or kills the service; a call already on a connection is reset.
    case Mode::refuse:
    case Mode::kill:
    case Mode::reset: break;
  }
  return Action{.breaks = Break::reset};
}

}  // namespace squall::faults
