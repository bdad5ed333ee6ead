#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "history/log.h"
#include "judge/judge.h"
#include "process/workspace.h"
#include "runner/agent_proxy.h"
#include "runner/conversation.h"
#include "runner/services.h"
#include "runner/wait_skipper.h"
#include "runner/waiter.h"
#include "tasks/canary.h"

namespace squall::runner {

// What every trial of a run shares.
struct RunContext {
  // Starts the file's services, and then listens for the agent. Throws RunError. It makes a
  // workspace if the file asks for one, and none is `lent`.
  RunContext(const plan::Plan& plan, Redactor& redactor, history::Log& log,
             process::Workspace* lent = nullptr);

  const plan::Plan& plan;
  Redactor& redactor;
  history::Log& log;
  std::optional<process::Workspace> own_workspace;
  process::Workspace* workspace;  // null if the file has none
  Waiter waiter;
  Services services;
  AgentProxy proxy;
  WaitSkipper skipper;
  tasks::CanaryIds ids;
  std::function<void(const std::string&)> progress = [](const std::string& /*line*/) {};
  // An agent that would not start will not start for the next experiment either.
  std::map<std::string, history::Gap> failed_starts;
  // The latest task's, which an aftermath task or a probe continues.
  std::shared_ptr<Conversation> conversation;
  bool first_turn_failed = false;  // of that conversation
};

struct TrialSpec {
  const plan::Experiment& experiment;
  judge::Judge& judge;  // of the events in the log
  tasks::AgentProfile& profile;
  history::TrialStart start;
  std::optional<plan::Mutation> mutation;
  std::uint64_t seed = 0;
  // These two are as in tasks::TrackerSetup.
  bool may_accuse = true;
  bool awaits_late_retries = true;
};

// Starts the agent, sends the tasks, watches them to their end, and leaves nothing behind.
void run_trial(RunContext& context, const TrialSpec& spec);

}  // namespace squall::runner
