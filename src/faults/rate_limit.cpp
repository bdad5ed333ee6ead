#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::RateLimit& limit, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  using Kind = protocols::Refusal::Kind;
  if (!call.targeted) return std::nullopt;
  if (limit.mode == plan::RateLimit::Mode::quota) return refusing({Kind::quota, 429});
  return refusing({Kind::rate, 429, limit.retry_after});
}

}  // namespace squall::faults
