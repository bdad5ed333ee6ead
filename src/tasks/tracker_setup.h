#pragma once

#include <optional>

#include "base/redact.h"
#include "history/log.h"
#include "plan/plan.h"
#include "tasks/agent_profile.h"

namespace squall::tasks {

struct TrackerSetup {
  const plan::Experiment& experiment;
  history::Log& log;
  Redactor& redactor;
  AgentProfile& profile;
  std::uint64_t seed = 0;
  std::optional<plan::Mutation> mutation;
  // Squall started the agent, so every call is a canary's, with or without a key. False on the
  // gateway.
  bool owns_agent = true;
  // By the log's clock. The fault lapses then, whether or not anything lifts it.
  Duration until = Duration::max();
  // This is one replica of a fleet, and sees only some of a task's calls.
  bool in_fleet = false;
  bool follows_commands = false;
  bool has_model = false;
  bool real_time = false;  // the user has turned skipping off, and so wants the whole deadline
  // False in a probe or a first try, which accuses nobody and so need not wait for a hung task.
  bool may_accuse = true;
  bool awaits_late_retries = true;  // to the deadline, also in real time

  const plan::Task& rules() const { return experiment.task; }
  Duration now() const { return log.now(); }
};

}  // namespace squall::tasks
