#pragma once

#include <chrono>
#include <string>

#include "ledger/status.h"
#include "report/terminal.h"

namespace squall::report {

// A row for each experiment, then what needs attention.
std::string status_table(const ledger::ExperimentStatuses& standings, const Style& style,
                         std::chrono::sys_seconds now);

// The format of `squall status --json`.
std::string status_json(const ledger::ExperimentStatuses& standings, ledger::Date today);

}  // namespace squall::report
