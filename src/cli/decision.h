#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "ledger/acceptance.h"
#include "plan/plan.h"

// What `accept` and `retire` share.
namespace squall::cli {

// The text of --by or --reason. Throws UsageError, with `advice`, where it is empty.
std::string statement(const Arguments& arguments, const std::string& flag, std::string_view advice);

// Writes the entries to the acceptance file, prints `summary`, and copies them to the ledger.
void record_decision(const Arguments& arguments, const plan::Plan& plan,
                     const std::vector<ledger::Acceptance>& entries, const std::string& summary);

}  // namespace squall::cli
