#include "faults/fault.h"

namespace squall::faults {

std::optional<Action> decide(const plan::Latency& latency, const TargetedCall& call,
                             Progress& /*progress*/, Random& random) {
  if (!call.targeted) return std::nullopt;
  const auto delay = latency.delay + random.up_to(latency.jitter);
  return latency.at == plan::Latency::At::first_byte ? Action{.delay = delay}
                                                     : Action{.event_delay = delay};
}

}  // namespace squall::faults
