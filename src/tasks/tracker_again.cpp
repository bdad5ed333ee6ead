#include <fmt/core.h>

#include <algorithm>

#include "tasks/tracker.h"

// The faults that make the agent meet one task twice: `duplicate` and `restart`.
namespace squall::tasks {

// The copy follows once the first delivery has settled, so that every call and claim belongs to one
// of the two, and a run can be repeated.
bool Tracker::duplicate(Task& task) {
  if (!std::exchange(task.owes_duplicate, false) || !faulting() || agent_gone_) return false;
  const bool succeeded = task.claim ? task.claim == history::Signal::Kind::success
                                    : task.ended_well && !rules().success.declared();
  if (succeeded) task.first_took = task.last_activity - task.started;
  const auto& faults = scope_.experiment.faults;
  const auto fault = std::ranges::find(faults, plan::FaultKind::duplicate, &plan::Fault::kind);
  record(task, history::FaultFired{.fault = static_cast<int>(fault - faults.begin()),
                                   .mode = plan::FaultKind::duplicate});
  task.finished = task.accepted = task.stranded = false;
  task.claim.reset();
  task.undelivered = task.message_state.queued = rules().shape() == plan::Shape::worker;
  task.last_activity = scope_.log.now();
  resends_.push_back(task.id);
  return true;
}

// Both deliveries share one deadline, and the first may have used most of it.
void Tracker::excuse_late_duplicate(Task& task) {
  if (!task.first_took || has_ended(task) ||
      3 * *task.first_took + rules().settle < rules().deadline)
    return;
  record(task,
         history::Gap{fmt::format("the first delivery took {}, which left too little of the "
                                  "deadline for the duplicate",
                                  show(*task.first_took)),
                      "Raise `task.deadline` for this experiment; it covers both deliveries."});
}

// The task's answer stays that of its first delivery. Any reply but a server's error, a 409 say,
// deals with a duplicate.
void Tracker::replied_to_duplicate(Task& task, int status) {
  using history::Signal;
  record(task, Signal{status == 0 || status >= 500 ? Signal::Kind::failure : Signal::Kind::success,
                      Signal::Source::reply,
                      status == 0 ? "no reply to the duplicate"
                                  : fmt::format("reply {} to the duplicate", status)});
  task.finished = true;
  task.accepted = status == 202;
  task.last_activity = scope_.log.now();
}

void Tracker::restart_after(std::uint64_t id, OpenCall& call) {
  auto& task = *call.task;

  if (!faulting() || task.closed || !on_restart) return;
  fired(id, plan::FaultKind::restart);
  const bool all = rules().shape() != plan::Shape::process || &task == &unattributed_;
  // The agent gave up on none of these, and its next life retries none.
  for (auto& [number, open] : calls_)
    if (all || open.task == &task) open.cut_as = history::CallEnd::Outcome::reset;
  call.cut_as = history::CallEnd::Outcome::ok;
  on_restart(all ? "" : task.id);
}

std::vector<std::string> Tracker::take_resends() {
  std::erase_if(resends_, [&](const std::string& id) { return !is_open(id); });
  return std::exchange(resends_, {});
}

}  // namespace squall::tasks
