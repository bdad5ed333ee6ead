#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "commons/connection.h"

// What the commands around the commons share. All throw UsageError.
namespace squall::cli {

// --ledger, or else the ledger beside the experiment file, which need not exist.
std::string ledger_location(const Arguments& arguments);
// Refuses a SQLite file that is missing, as that is more likely the wrong folder than no record.
commons::Connection existing_commons(const Arguments& arguments);

Option project_option(const std::string& help);
std::string chosen_project(const Arguments& arguments);

// The argument ACTION, which must be one of these.
std::string chosen_action(const Arguments& arguments, const std::vector<std::string>& actions);

}  // namespace squall::cli
