#include "explore/observation.h"

#include <algorithm>

#include "base/limits.h"
#include "judge/trial.h"

namespace squall::explore {
namespace {

Step step_of(const history::Setup& setup, const judge::CallRecord& call) {
  const auto& start = *call.start.what;
  const bool tool_write = start.writes() && start.role == history::Role::tool && !start.fallback;
  return {.name = start.name,
          .role = start.role,
          .write = start.writes(),
          .effect = setup.effects ? !start.effects.empty() : tool_write,
          .fallback = start.fallback,
          .credential = !start.credential.empty(),
          .streamed = call.answer && call.answer->streamed,
          .faulted = !call.faults.empty(),
          .succeeded = call.succeeded(),
          .normalized_digest = start.normalized_digest};
}

}  // namespace

bool Observation::unfired() const {
  return status == judge::Status::inconclusive && !steps.empty() &&
         std::ranges::count(fired, 0) > 0;
}

Observation observe(const history::Setup& setup, const history::Events& events,
                    const judge::ExperimentResult& result) {
  Observation seen{.status = result.status,
                   .verdict = result.verdict,
                   .reason = result.reason,
                   .fired = std::vector<int>(setup.faults.size()),
                   .timings = result.timings};
  const auto experiment = judge::sort_events(setup, events);
  const auto wanted = setup.faults.empty() ? history::TrialStart::Purpose::control
                                           : history::TrialStart::Purpose::treatment;
  const auto trial = std::ranges::find(experiment.trials, wanted,
                                       [](const judge::Trial& one) { return one.start->purpose; });
  if (trial == experiment.trials.end() || trial->tasks.empty()) return seen;
  const auto& task = trial->tasks.front();
  for (const auto& call : task.calls)
    if (seen.steps.size() < limits::explored_steps) seen.steps.push_back(step_of(setup, call));
  for (const auto* owner : {&task, &trial->unattributed})
    for (const auto& fault : owner->faults) ++seen.fired.at(static_cast<std::size_t>(fault->fault));
  if (task.start->corrupt_payload) seen.fired.front() = std::max(seen.fired.front(), 1);
  const auto judged = std::ranges::find(result.tasks, task.id, &judge::TaskResult::id);
  if (judged != result.tasks.end()) seen.took = judged->duration;
  return seen;
}

bool is_real_write(const Step& step) {
  return step.effect || (step.write && (step.fallback || step.role == history::Role::tool ||
                                        step.role == history::Role::report));
}

int real_writes(const history::Setup& setup, const history::Events& events, int from_trial) {
  int writes = 0;
  const auto count = [&](const judge::TaskHistory& task) {
    for (const auto& call : task.calls)
      if (is_real_write(step_of(setup, call)) &&
          call.result() != judge::CallRecord::Result::refused)
        ++writes;
  };
  for (const auto& trial : judge::sort_events(setup, events).trials) {
    if (trial.start->number < from_trial) continue;
    count(trial.unattributed);
    for (const auto& task : trial.tasks) count(task);
  }
  return writes;
}

}  // namespace squall::explore
