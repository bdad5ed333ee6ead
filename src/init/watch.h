#pragma once

#include <functional>
#include <string>

#include "base/redact.h"
#include "init/observation.h"
#include "init/options.h"

namespace squall::init {

// Runs the agent once in the current folder, with no fault, and gives it at most one task. The
// redactor learns the credentials that pass. Throws UsageError, RunError and Interrupted.
Observation watch(const InitOptions& options, Redactor& redactor,
                  const std::function<void(const std::string&)>& progress);

}  // namespace squall::init
