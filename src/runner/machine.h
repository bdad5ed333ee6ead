#pragma once

#include <memory>
#include <optional>

#include "runner/commands.h"
#include "runner/system_calls.h"
#include "runner/trial.h"

namespace squall::runner {

// What stands between the agent and its own machine in one trial: the workspace, and the system
// calls by which it connects, starts programs and writes files.
class Machine {
 public:
  Machine(RunContext& context, const plan::Experiment& experiment,
          const std::shared_ptr<tasks::Tracker>& tracker);

  void apply_to_agent(process::Spec& spec);
  // For `reset`, `enqueue` and `verify`, which see the trial's files.
  void apply_to_helper(process::Spec& spec) const;
  // Adds the workspace's changes to the history, as that task's.
  void record_files(const std::string& task) const;

 private:
  void on_exec(process::HeldCall& call);
  void on_file(process::HeldCall& call);
  std::optional<history::Gap> obstacle_to(const plan::Fault& fault) const;

  RunContext& context_;
  const plan::Experiment& experiment_;
  std::shared_ptr<tasks::Tracker> tracker_;
  const plan::Dependency* writes_;  // null unless the file follows writes to files
  std::optional<Commands> commands_;
  SystemCalls system_calls_;
  bool left_workspace_ = false;
};

}  // namespace squall::runner
