#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Restart& /*restart*/, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.restarts = true};
}

}  // namespace squall::faults
