#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Stream& stream, const Call& call, Progress& /*progress*/,
                             Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.stream = stream};
}

}  // namespace squall::faults
