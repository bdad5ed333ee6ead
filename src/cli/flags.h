#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "base/url.h"
#include "cli/command.h"
#include "commons/connection.h"
#include "plan/plan.h"

// Reads and checks the arguments that several commands share. A bad value throws UsageError. The
// `given_` functions return nothing if the flag was not given.
namespace squall::cli {

std::optional<int> given_count(const Arguments& arguments, const std::string& flag, int most);
std::optional<Duration> given_duration(const Arguments& arguments, const std::string& flag,
                                       Duration least = 1us);
// A duration, or any number of days.
std::optional<Duration> given_age(const Arguments& arguments, const std::string& flag);
std::optional<std::uint64_t> given_seed(const Arguments& arguments);
Address given_address(const Arguments& arguments, const std::string& flag, std::string_view usual);

// The experiment file's folder, and the .squall folder in it. The file need not exist.
std::string folder_of(const Arguments& arguments);
std::string state_folder_of(const Arguments& arguments);

// For building a suggested command line: " -f FILE" and " --admin ADDRESS", or "" for the default.
std::string file_flag(const std::string& file);
std::string admin_flag(const Arguments& arguments);

// The named experiments in the file's order, or all. Throws UsageError for an unknown name.
std::vector<const plan::Experiment*> choose(const plan::Plan& plan,
                                            const std::vector<std::string>& names);

// The experiments of a file, for a shell to offer.
Choices experiment_choices(const std::string& file);

// --ledger, or else the ledger beside the experiment file, which need not exist.
std::string ledger_location(const Arguments& arguments);
// Refuses a missing SQLite file, which more likely means a wrong folder than an empty record.
commons::Connection existing_commons(const Arguments& arguments);

Option project_option(const std::string& help);
std::string chosen_project(const Arguments& arguments);

// The argument ACTION, which must be one of these.
std::string chosen_action(const Arguments& arguments, const std::vector<std::string>& actions);

}  // namespace squall::cli
