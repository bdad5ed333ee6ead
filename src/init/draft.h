#pragma once

#include <string>
#include <vector>

#include "init/inferred_plan.h"
#include "init/options.h"

namespace squall::init {

struct Draft {
  std::string text;  // the experiment file
  std::vector<std::string> experiments;
  plan::Pairs unset_variables;  // secrets that the file takes from variables which are not yet set
};

// `inferred` must have at least one dependency.
Draft draft_of(const InitOptions& options, const Observation& observation,
               const InferredPlan& inferred, const Redactor& redactor);

}  // namespace squall::init
