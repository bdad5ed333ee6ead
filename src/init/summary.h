#pragma once

#include <string>
#include <vector>

#include "init/draft.h"

// What squall tells the user of the run.
namespace squall::init {

// Why no file can be made of it, with what may help; empty if one can.
std::string refusal(const Observation& observation, const InferredPlan& inferred);

// What was seen, and then what was not.
std::string account_of(const InitOptions& order, const Observation& observation,
                       const InferredPlan& inferred, const Draft& draft);

}  // namespace squall::init
