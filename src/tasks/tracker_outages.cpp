#include <algorithm>

#include "tasks/tracker.h"

// The outages that take a port or a service down for everyone.
namespace squall::tasks {

bool Tracker::wants_down(std::size_t index, bool sees_refusals) const {
  if (!faulting()) return false;
  const auto& fault = scope_.experiment.faults[index];
  const bool refuses = fault.is_outage(plan::Outage::Mode::refuse);
  // Attempts at a closed port cannot use up a `count` unless they are seen.
  if (refuses && fault.count && !sees_refusals) return false;
  const bool ahead_of_calls =
      refuses && fault.target.names_whole_dependency() && (sees_refusals || !fault.lasts);
  const auto wants = [&](const Task& task) {
    const auto& progress = task.progress[index];
    if (task.group != history::Group::treatment ||
        faults::is_spent(fault, progress, scope_.log.now()))
      return false;
    // The port opens a moment after an attempt is seen, and a quick agent would be refused once too
    // often. So it opens one attempt early, and the last is reset.
    if (refuses && fault.count && progress.fired + 1 >= *fault.count) return false;
    return progress.fired > 0 || (ahead_of_calls && task.begun && progress.passed >= fault.after);
  };
  return wants(unattributed_) || std::ranges::any_of(tasks_, wants);
}

int Tracker::times_fired(std::size_t index) const {
  int total = unattributed_.progress[index].fired;
  for (const auto& task : tasks_) total += task.progress[index].fired;
  return total;
}

void Tracker::refused(const plan::Dependency& dependency, std::size_t index) {
  auto* task = only_in_flight();
  if (task == nullptr) task = unattributed_if_active();
  if (retired_ || task == nullptr) return;
  auto& progress = task->progress[index];
  ++progress.fired;
  if (const auto& count = scope_.experiment.faults[index].count;
      count && progress.fired == *count + 1)
    record(
        *task,
        history::Gap{
            "the agent connected so fast that the closed port refused more attempts than `count`",
            "Use `mode: reset`, which counts exactly, or `for` in place of `count`."});
  if (!progress.since) progress.since = scope_.log.now();
  task->last_activity = scope_.log.now();
  auto start = describer_.describe(dependency, {dependency.name, "connect", ""}, {}, false);
  const auto id = start.call = ++last_call_;
  start.effects.clear();
  record(*task, std::move(start));
  record(*task, history::FaultFired{id, static_cast<int>(index), plan::Outage::Mode::refuse});
  record(*task, history::CallEnd{.call = id, .outcome = history::CallEnd::Outcome::refused});
}

void Tracker::refusing_unseen(std::size_t index) {
  for (auto* task : open_)
    if (task->group == history::Group::treatment && task->begun &&
        task->progress[index].fired++ == 0)
      record(*task,
             history::FaultFired{0, static_cast<int>(index), plan::Outage::Mode::refuse, true});
}

}  // namespace squall::tasks
