#pragma once

#include <set>

#include "infer/commands.h"
#include "tasks/attribution.h"
#include "tasks/open_call.h"

namespace squall::tasks {

// Picks out the commands and the writes to files that are steps of a task, and so count as calls.
// An agent may start a hundred programs for its own housekeeping, and those are only noted.
class LocalCalls : TrackerPart {
 public:
  LocalCalls(const TrackerPart& shared, Attribution& attribution)
      : TrackerPart(shared), attribution_(attribution) {}

  void model_answered(const OpenCall& call, const protocols::Reply& reply);

  // The call, if the model asked for the command or the experiment names it.
  std::optional<protocols::Request> command(const plan::Dependency& dependency,
                                            const infer::Arguments& arguments);
  // The call, if this is the task's first write to a file that may be its work, or the experiment
  // names the file.
  std::optional<protocols::Request> write(const plan::Dependency& dependency,
                                          const std::string& path);

 private:
  bool is_named(const plan::Dependency& dependency, const protocols::Request& request) const;

  Attribution& attribution_;
  std::vector<std::string> asked_for_;
  std::set<std::pair<const Task*, std::string>> written_;
  std::size_t noted_ = 0;
};

}  // namespace squall::tasks
