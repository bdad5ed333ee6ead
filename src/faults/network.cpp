#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Network& network, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.network = network};
}

}  // namespace squall::faults
