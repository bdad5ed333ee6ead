#pragma once

#include <functional>

#include "tasks/recorder.h"
#include "tasks/task_table.h"

namespace squall::tasks {

// How the tracker asks its driver to act. Each is called with the tracker locked, and may call it.
struct TrackerHooks {
  // Called when a port or a service may have to go down or come back, before the agent can know.
  std::function<void()> on_outage_change;
  // Kills the task's process, or with no id all the agent's, and reports the exits before it
  // returns.
  std::function<void(const std::string& id)> on_restart;
  // Gives the id of a task started for a message that squall did not send, if it is to be followed.
  std::function<std::optional<std::string>(const protocols::Message&)> on_foreign_message;
};

// What the classes behind one Tracker have in common. None of them locks or does I/O.
class TrackerPart {
 public:
  TrackerPart(const TrackerSetup& setup, const TrackerHooks& hooks, TaskTable& tasks,
              Recorder& recorder)
      : setup_(setup), hooks_(hooks), tasks_(tasks), recorder_(recorder) {}

 protected:
  const plan::Task& rules() const { return setup_.rules(); }
  const std::vector<plan::Fault>& all_faults() const { return setup_.experiment.faults; }
  Duration now() const { return setup_.now(); }
  void record(Task& task, history::Body body) const { recorder_.record(task, std::move(body)); }
  void update_outages() const {
    if (hooks_.on_outage_change) hooks_.on_outage_change();
  }

  const TrackerSetup& setup_;
  const TrackerHooks& hooks_;
  TaskTable& tasks_;
  Recorder& recorder_;
};

}  // namespace squall::tasks
