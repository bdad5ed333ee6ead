#include "faults/kind.h"

namespace squall::faults {

Definition define(plan::Duplicate& duplicate, const Site& /*at*/) {
  return {
      .description = "With target: task, the task is delivered twice.",
      .targets = Definition::Targets::task,
      .keys = {{"overlap", as::boolean(duplicate.overlap),
                "Whether both deliveries are sent at once, not one after the other."}},
      .effect_on_task = duplicate.overlap ? "is delivered twice at once" : "is delivered twice",
      .risk = {.on_live_tasks = "delivering a live task twice could do a user's work twice. Remove "
                                "`percent` to duplicate canaries only.",
               .on_shared_queues = "a duplicate on a shared queue would reach the whole fleet."},
      .probes = {{600, "duplicate", "task", "duplicate", 52, Probe::Scope::stage, "",
                  "The task is delivered twice", done_once, plan::Duplicate{}},
                 {610, "overlap", "task", "duplicate", 54, Probe::Scope::stage, "duplicate",
                  "The task is delivered twice at once", done_once, plan::Duplicate{true}}}};
}

// It meets the task as it is sent, and no call.
std::optional<Action> decide(const plan::Duplicate& /*duplicate*/, const TargetedCall& /*call*/,
                             Progress& /*progress*/, Random& /*random*/) {
  return std::nullopt;
}

}  // namespace squall::faults
