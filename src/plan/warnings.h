#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace squall::plan {

// What is valid in the file but is probably a mistake, as sentences that may hold secrets.
std::vector<std::string> warnings_about(const Plan& plan);

}  // namespace squall::plan
