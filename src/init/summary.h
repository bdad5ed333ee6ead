#pragma once

#include <string>
#include <vector>

#include "init/draft.h"

// What squall tells the user of the run.
namespace squall::init {

// Why no experiment file can be made from the run, with advice; empty if one can.
std::string refusal(const Observation& observation, const InferredPlan& inferred);

// A summary of what squall saw, followed by what it could not see.
std::string account_of(const InitOptions& options, const Observation& observation,
                       const InferredPlan& inferred, const Draft& draft);

}  // namespace squall::init
