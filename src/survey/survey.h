#pragma once

#include <functional>
#include <string>

#include "base/redact.h"
#include "survey/order.h"
#include "survey/sighting.h"

namespace squall::survey {

// Runs the agent once in the current folder, with no fault, and gives it at most one task. The
// redactor learns the credentials that pass. Throws UsageError, RunError and Interrupted.
Sighting watch(const Order& order, Redactor& redactor,
               const std::function<void(const std::string&)>& progress);

}  // namespace squall::survey
