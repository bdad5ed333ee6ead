#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/event.h"
#include "plan/plan.h"

namespace squall::runner {

// The experiment's corrupt fault, or null.
const plan::Fault* corrupt_fault(const plan::Experiment& experiment);

// The mutations of the task's own payload, one trial each; none where the task is not the target.
// Throws UsageError where one that the file lists does not apply to the payload.
std::vector<plan::Mutation> payload_mutations(const plan::Experiment& experiment);

struct Canary {
  history::TaskStart start;
  std::string payload;
};
Canary make_canary(const plan::Experiment& experiment, const std::string& id, history::Group group,
                   std::optional<plan::Mutation> mutation);

}  // namespace squall::runner
