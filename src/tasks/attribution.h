#pragma once

#include "history/signals.h"
#include "tasks/tracker_part.h"

namespace squall::tasks {

// Decides which task a call or a line of output belongs to: by its key, by a canary's id in its
// text, or else, for an agent that squall started, by which task is under way.
class Attribution : TrackerPart {
 public:
  Attribution(const TrackerPart& shared, const history::SignalFinder& signals)
      : TrackerPart(shared), signals_(signals) {}

  // Each gives the unattributed task where several could be meant, and null where none could.
  Task* owner_of(const plan::CallName& name, const protocols::Request& request);
  Task* owner_of_line(std::string_view line);
  Task* guess();
  // The unattributed task, while the agent has any task.
  Task* unattributed_if_active();

  bool is_heartbeat(const plan::CallName& name, const protocols::Request& request);

  // Guessing is unsafe while the agent may be at work on something that is not an open task.
  // Returns whether it was allowed until now.
  bool allow_guessing(bool allowed) { return std::exchange(guessing_, allowed); }
  void saw_foreign_message() { foreign_activity_ = now(); }
  // When the worker last took a foreign message or, before any task, made a call after one.
  std::optional<Duration> foreign_activity() const { return foreign_activity_; }

 private:
  Task* only_in_flight() const;

  const history::SignalFinder& signals_;
  std::map<std::string, Duration> idle_calls_;  // when each was first made with no task in hand
  std::optional<Duration> foreign_activity_;
  bool guessing_ = true;
};

}  // namespace squall::tasks
