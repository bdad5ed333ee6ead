#include "faults/stream.h"

#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Stream& stream, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.stream = stream};
}

bool BreakPoint::is_before(protocols::EventKind event) {
  using Kind = protocols::EventKind;
  if (whole_ || event == Kind::ping) return false;
  // An MCP reply is one message, however many notifications come before it.
  const bool last_chance = event == Kind::last && (!after_events_ || protocols::is_rpc(api_));
  if (last_chance || (after_events_ ? passed_ >= *after_events_ : begun_)) return true;
  ++passed_;
  begun_ = begun_ || event == Kind::content;
  whole_ = event == Kind::last;
  return false;
}

}  // namespace squall::faults
