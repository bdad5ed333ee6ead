#pragma once

#include <string>
#include <string_view>

#include "ledger/acceptance.h"
#include "ledger/outcome.h"

// Outcomes and acceptances as the JSON that is stored. Reading throws UsageError.
namespace squall::ledger {

std::string to_detail(const Outcome& outcome);
std::string to_detail(const Acceptance& acceptance);
Outcome outcome_from_detail(std::string_view text);
Acceptance acceptance_from_detail(std::string_view text);

}  // namespace squall::ledger
