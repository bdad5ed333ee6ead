#include "explore/observation.h"

#include <algorithm>

#include "base/limits.h"
#include "judge/aftermath.h"
#include "judge/learned_writes.h"
#include "judge/trial.h"
#include "protocols/http/imitation.h"

namespace squall::explore {
namespace {

Step step_of(const history::Setup& setup, const judge::CallRecord& call) {
  const auto& start = *call.start.what;
  const bool tool_write = start.role == history::Role::tool && judge::may_be_effect(call);
  return {.name = start.name,
          .role = start.role,
          .write = start.writes() && start.declared != history::Declared::read,
          .effect = setup.effects ? !start.effects.empty() : tool_write,
          .fallback = start.fallback,
          .credential = !start.credential.empty(),
          .streamed = call.answer && call.answer->streamed,
          .faulted = !call.faults.empty(),
          .succeeded = call.succeeded(),
          .normalized_digest = start.normalized_digest};
}

// Whether the read asks for what the write made: by its id, or at the URL that the write replaced.
bool asks_for(const judge::CallRecord& read, const judge::CallRecord& write) {
  const auto& asked = *read.start.what;
  const auto& written = *write.start.what;
  if (written.access == history::Access::overwrite && asked.name.path == written.name.path &&
      asked.ids == written.ids)
    return true;
  return write.answer && std::ranges::any_of(write.answer->ids, [&](const std::string& id) {
           return std::ranges::count(asked.ids, id) > 0 ||
                  (asked.shape &&
                   std::ranges::count(asked.shape->fields, id, &history::Field::value) > 0);
         });
}

using Content = history::Answered::Content;

bool may_read(const judge::CallRecord& call, Content gives) {
  return call.start->basis == history::Basis::assumed && call.answer &&
         call.answer->content == gives;
}

void relate_reads_to_writes(const std::vector<judge::CallRecord>& calls, std::vector<Step>& steps) {
  for (std::size_t write = 0; write < steps.size(); ++write) {
    if (!is_real_write(steps[write]) || !steps[write].succeeded) continue;
    for (auto read = write + 1; read < steps.size(); ++read) {
      const auto& later = calls[read];
      if (!later.is(history::Role::tool) || later.dependency() != calls[write].dependency())
        continue;
      // A POST, or a tool with no annotations, shows by its reply that it reads.
      const bool reads = !steps[read].write || may_read(later, Content::list);
      steps[read].reads_change = reads;
      if ((reads || may_read(later, Content::record)) && asks_for(later, calls[write]))
        steps[write].read_back = true;
    }
  }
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
                   .timings = result.timings,
                   .lasting_damage = judge::did_lasting_damage(result)};
  const auto experiment = judge::sort_events(setup, events);
  const auto wanted = setup.faults.empty() ? history::TrialStart::Purpose::control
                                           : history::TrialStart::Purpose::treatment;
  const auto trial = std::ranges::find(experiment.trials, wanted,
                                       [](const judge::Trial& one) { return one.start->purpose; });
  if (trial == experiment.trials.end() || trial->tasks.empty()) return seen;
  const auto& task = trial->tasks.front();
  for (const auto& call : task.calls)
    if (seen.steps.size() < limits::explored_steps) seen.steps.push_back(step_of(setup, call));
  relate_reads_to_writes(task.calls, seen.steps);
  for (const auto* owner : {&task, &trial->unattributed})
    for (const auto& fault : owner->faults) ++seen.fired.at(static_cast<std::size_t>(fault->fault));
  if (seen.verdict == plan::Verdict::hung && task.close) {
    seen.hung_early = task.close->deadline.has_value();
    seen.hung_in_a_call = std::ranges::any_of(task.calls, [&](const judge::CallRecord& call) {
      return !call.end || call.end.at >= task.start.at + task.deadline(setup);
    });
  }
  if (task.start->corrupt_payload) seen.fired.front() = std::max(seen.fired.front(), 1);
  const auto judged = std::ranges::find(result.tasks, task.id, &judge::TaskResult::id);
  if (judged != result.tasks.end()) seen.took = judged->duration;
  return seen;
}

void add_reply_forms(Observation& control, const std::vector<faults::Exchange>& exchanges) {
  for (auto& step : control.steps) {
    const auto usual =
        std::ranges::find(exchanges, step.normalized_digest, &faults::Exchange::normalized_digest);
    if (usual == exchanges.end() || !usual->reply || step.role != history::Role::tool) continue;
    const auto error = protocols::in_band_error(*usual->reply, usual->request_body);
    // A flag that may never change is worth a doubt only where a write could be lost to it.
    step.shows_outcome =
        error && (step.effect || error->sign != protocols::InBandError::Sign::bare_flag);
  }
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
