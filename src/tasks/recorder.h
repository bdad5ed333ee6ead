#pragma once

#include <string>

#include "tasks/task.h"
#include "tasks/tracker_setup.h"

namespace squall::tasks {

// Adds events to the history, for as long as their task is watched.
class Recorder {
 public:
  explicit Recorder(const TrackerSetup& setup) : setup_(setup) {}

  void record(Task& task, history::Body body);
  // Records the signal. A success or a failure becomes the task's claim.
  void signal(Task& task, history::Signal signal);
  // Adds the event even if its task has closed. An empty id stands for the whole trial.
  void note(const std::string& id, history::Body body) const;
  // How many events record() has added.
  std::uint64_t count() const { return count_; }

  // From now on nothing is recorded, and what the setup refers to may be destroyed.
  void retire() { retired_ = true; }
  bool retired() const { return retired_; }

 private:
  const TrackerSetup& setup_;
  std::uint64_t count_ = 0;
  bool retired_ = false;
};

}  // namespace squall::tasks
