#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace squall::plan {

// Whether the fault, in its mode, means anything on the dependency's protocol.
bool applies(const Fault& fault, const Dependency& dependency);

// The kinds of fault that do, each with its modes where only some do: "outage (reset, hang)".
std::vector<std::string> applicable(const Dependency& dependency);

}  // namespace squall::plan
