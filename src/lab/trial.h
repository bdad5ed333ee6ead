#pragma once

#include <functional>
#include <optional>

#include "history/log.h"
#include "history/setup.h"
#include "lab/front.h"
#include "lab/services.h"
#include "lab/waiter.h"
#include "tasks/canary.h"

namespace squall::lab {

// What every trial of a run shares.
struct Bench {
  const plan::Plan& plan;
  Waiter& waiter;
  Redactor& redactor;
  history::Log& log;
  Front& front;
  Services& services;
  tasks::CanaryIds ids;
  // An agent that would not start will not start for the next experiment either.
  std::map<std::string, history::Gap> failed_starts;
};

struct TrialOrder {
  const plan::Experiment& experiment;
  const history::Setup& setup;
  tasks::Lessons& lessons;
  history::TrialStart start;
  std::optional<plan::Mutation> mutation;
  std::uint64_t seed = 0;
};

// Starts the agent, sends the tasks, watches them to their end, and leaves nothing behind.
void run_trial(Bench& bench, const TrialOrder& order);

}  // namespace squall::lab
