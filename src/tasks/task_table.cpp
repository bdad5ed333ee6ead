#include "tasks/task_table.h"

#include "base/text.h"
#include "tasks/canary.h"

namespace squall::tasks {

TaskTable::TaskTable(const TrackerSetup& setup) : setup_(setup) {
  unattributed_.fault_state = {setup.seed, setup.mutation,
                               std::vector<faults::Progress>(setup.experiment.faults.size())};
}

Task& TaskTable::add(const std::string& id, const history::TaskStart& start) {
  const bool queued = !start.live && setup_.rules().shape() == plan::Shape::worker;
  auto& task =
      tasks_.emplace_back(Task{.id = id,
                               .group = start.group,
                               .live = start.live,
                               .fronted = start.fronted,
                               .state = queued ? Task::State::queued : Task::State::running,
                               .started = setup_.now(),
                               .last_activity = setup_.now(),
                               .owes_duplicate = start.duplicated});
  task.message.undelivered = queued;
  task.overlapped = start.overlapped;
  task.fault_state = {start.live ? mix(setup_.seed, id) : mix(setup_.seed, tasks_.size()),
                      setup_.mutation,
                      std::vector<faults::Progress>(setup_.experiment.faults.size())};
  if (start.overlapped) task.fault_state.holds_left = limits::overlap_holds;
  task.last_turn = start.turns.value_or(
      start.fronted ? std::max(1, static_cast<int>(setup_.rules().turns.size())) : 1);
  // The agent knows a conversation by the id of the task that began it.
  if (!start.continues.empty()) by_id_[start.continues] = &task;
  by_id_[id] = &task;
  if (!start.live) by_id_[trace_id_of(id)] = &task;
  open_.push_back(&task);
  return task;
}

void TaskTable::close(Task& task) {
  task.closed = true;
  std::erase(open_, &task);
}

Task* TaskTable::find(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

Task* TaskTable::find_open(std::string_view id) const {
  auto* task = find(id);
  return task == nullptr || task->closed ? nullptr : task;
}

// An open task outranks a closed one, since an agent that keeps its conversation repeats old ids.
Task* TaskTable::named_in(std::string_view text) const {
  Task* named = nullptr;
  for (auto at = text.find(canary_prefix); at != npos; at = text.find(canary_prefix, at + 1))
    if (auto* task = find(text.substr(at, canary_id_size)); task != nullptr)
      if (named == nullptr || !task->closed) named = task;
  return named;
}

bool TaskTable::has_ended(const Task& task) const {
  // The agent may decline a duplicate without claiming anything.
  const bool has_outcome = task.claim || task.first_took;
  if (task.state == Task::State::finished) return true;
  if (task.state == Task::State::accepted) return has_outcome || agent_gone;
  // Its reply, or the exit of its process, is still to come.
  if (task.live ? task.fronted : setup_.rules().shape() != plan::Shape::worker) return false;
  if (agent_gone || (task.state == Task::State::stranded && last_receive)) return true;
  return has_outcome && !task.message.queued() && !task.message.unacked();
}

}  // namespace squall::tasks
