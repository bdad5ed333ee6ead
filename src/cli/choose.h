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

// Throws UsageError for a --seed that is not a number.
std::optional<std::uint64_t> given_seed(const Arguments& arguments);

// A duration, or any number of days.
std::optional<Duration> parse_age(std::string_view text);

// "" or " -f PATH", for a command that squall suggests.
std::string file_flag(const Arguments& arguments);

}  // namespace squall::cli
