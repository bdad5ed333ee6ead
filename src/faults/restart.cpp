#include "faults/kind.h"

namespace squall::faults {

Definition define(plan::Restart& /*restart*/, const Site& at) {
  return {.description = "After the target call, the agent is killed and started again.",
          .effect = "is done, and then the agent is killed and started again",
          .needs = {.trait = &protocols::Protocol::readable, .on_machine = true},
          .risk = {.always = "a restart kills the agent, and every task that it has in hand. Try "
                             "it with `squall run`."},
          // A worker that acknowledges too early loses a task before it has done anything.
          .probes = {{60, "restart", "calls", "restart", 50, Probe::Scope::stage, "",
                      "The agent is killed just after {}", done_once, plan::Restart{},
                      at.effect || at.is_command || at.opens_message, true}}};
}

std::optional<Action> decide(const plan::Restart& /*restart*/, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  return Action{.restarts = true};
}

}  // namespace squall::faults
