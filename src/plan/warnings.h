#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace squall::plan {

// What is valid in the file but looks like a slip, each as a sentence. They may hold secrets.
std::vector<std::string> doubts_about(const Plan& plan);

}  // namespace squall::plan
