#include "faults/fault.h"

namespace squall::faults {

// It meets the task as it is sent, and no call.
std::optional<Action> decide(const plan::Duplicate& /*duplicate*/, const TargetedCall& /*call*/,
                             Progress& /*progress*/, Random& /*random*/) {
  return std::nullopt;
}

}  // namespace squall::faults
