#include "runner/payload.h"

#include <algorithm>

#include "base/error.h"
#include "base/words.h"
#include "faults/corrupt.h"

namespace squall::runner {
namespace {

std::string_view requirement_of(plan::Mutation mutation) {
  switch (mutation) {
    case plan::Mutation::wrong_schema_version:
      return "it needs a JSON payload with a version; name its place with `version_field: "
             "/version`";
    case plan::Mutation::missing_field:
    case plan::Mutation::wrong_type:
      return "it needs a JSON payload, and a `field` that points to something in it";
    default: return "it needs a JSON payload with some text in it";
  }
}

}  // namespace

const plan::Fault* corrupt_fault(const plan::Experiment& experiment) {
  const auto found =
      std::ranges::find(experiment.faults, plan::FaultKind::corrupt, &plan::Fault::kind);
  return found == experiment.faults.end() ? nullptr : &*found;
}

std::vector<plan::Mutation> payload_mutations(const plan::Experiment& experiment) {
  const auto* fault = corrupt_fault(experiment);
  if (fault == nullptr || !fault->targets_task()) return {};
  auto corrupt = std::get<plan::Corrupt>(fault->how);
  const auto payload = replace_all(experiment.task.payload, plan::task_placeholder, "0");
  if (trim(payload).empty())
    throw UsageError("{} corrupts the task, but there is no `task.payload` to corrupt",
                     experiment.name);
  auto required = corrupt.mutations;
  // A JSON pointer that matches nothing is a typo, and would otherwise skip mutations silently.
  if (corrupt.field) required.push_back(plan::Mutation::wrong_type);
  if (corrupt.version_field) required.push_back(plan::Mutation::wrong_schema_version);
  for (const auto mutation : required)
    if (!faults::mutate(payload, mutation, corrupt))
      throw UsageError("{}: the mutation {} does not apply to `task.payload`: {}", experiment.name,
                       word(mutation), requirement_of(mutation));
  return faults::mutations_for(corrupt, payload);
}

Canary make_canary(const plan::Experiment& experiment, const std::string& id, history::Group group,
                   std::optional<plan::Mutation> mutation) {
  Canary canary{{.group = group}, replace_all(experiment.task.payload, plan::task_placeholder, id)};
  canary.start.duplicated =
      group == history::Group::treatment &&
      std::ranges::count(experiment.faults, plan::FaultKind::duplicate, &plan::Fault::kind) > 0;
  for (const auto& fault : experiment.faults)
    if (const auto* duplicate = std::get_if<plan::Duplicate>(&fault.how))
      canary.start.overlapped = canary.start.duplicated && duplicate->overlap;
  if (!experiment.task.turns.empty())
    canary.start.turns = static_cast<int>(experiment.task.turns.size());
  if (!mutation || group != history::Group::treatment) return canary;
  canary.start.variant = word(*mutation);
  if (const auto* fault = corrupt_fault(experiment); fault->targets_task()) {
    const auto& corrupt = std::get<plan::Corrupt>(fault->how);
    const auto changed = faults::mutate(canary.payload, *mutation, corrupt);
    canary.payload = changed.value_or(canary.payload);
    canary.start.corrupt_payload = changed.has_value();
    // What the agent does with the corrupt payload is judged by itself.
    if (changed && canary.start.turns) canary.start.turns = 1;
    canary.start.must_reject = changed && faults::must_be_rejected(*mutation, corrupt);
  }
  return canary;
}

}  // namespace squall::runner
