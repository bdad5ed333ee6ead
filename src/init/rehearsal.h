#pragma once

#include <functional>
#include <string>

#include "init/inferred_plan.h"
#include "init/options.h"

namespace squall::init {

// Runs a draft of the file as `squall run` would. Controls show that it works, what the task writes
// and what varies. Trials in which one dependency fails show whether the task needs it, and which
// of the standby dependencies the agent turns to; the others are dropped from `inferred`. Throws
// RunError and Interrupted.
void rehearse(const InitOptions& options, const Observation& observation, InferredPlan& inferred,
              const Redactor& redactor, const std::function<void(const std::string&)>& progress);

}  // namespace squall::init
