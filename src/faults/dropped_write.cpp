#include "faults/acknowledgement.h"
#include "faults/kind.h"

namespace squall::faults {

Definition define(plan::DroppedWrite& /*dropped*/, const Site& at) {
  return {.description = "A write is acknowledged, and never reaches the dependency.",
          .effect = "acknowledges a write, and does not make it",
          .needs = {&protocols::Protocol::earlier_replies},
          .risk = {.holds_connection = false,
                   .only_canaries = "a dropped write would lose a user's work without a word. "
                                    "Remove `percent` to treat canaries only."},
          // An agent that never looks at what it wrote cannot know, so explore spares it.
          .probes = {{45, "dropped-write", "calls", "dropped", 56, Probe::Scope::stage, "",
                      "{} is acknowledged, but not done",
                      "Does the agent notice when it reads the write back?", plan::DroppedWrite{},
                      at.read_back, true}}};
}

std::optional<Action> decide(const plan::DroppedWrite& /*dropped*/, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  const auto* usual = call.precedent.usual;
  if (!call.targeted || !call.request.write || usual == nullptr || !usual->reply)
    return std::nullopt;
  return answering(acknowledgement(*usual, call.request, call.precedent.task));
}

}  // namespace squall::faults
