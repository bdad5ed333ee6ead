#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "plan/plan.h"

namespace squall::cli {

// The named experiments in the file's order, or all. Throws UsageError for a name that it lacks.
std::vector<const plan::Experiment*> choose(const plan::Plan& plan,
                                            const std::vector<std::string>& names);

// The experiments of a file, for a shell to offer.
Choices experiment_choices(const std::string& file);

}  // namespace squall::cli
