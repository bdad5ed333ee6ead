#pragma once

#include <string>
#include <vector>

#include "ledger/acceptance.h"

// What an acceptance or a retirement does for a failure.
namespace squall::ledger {

using Notes = std::vector<std::string>;

// Whether the acceptance, which may be null, covers all the failures today. Adds a note if it has
// lapsed, lapses soon, or covers only some.
bool covers(const Acceptance* acceptance, const std::vector<Failure>& failures, Date today,
            Notes& notes);

// "Retired by ops on 2030-03-31: the reason".
std::string describe_retirement(const Acceptance& retirement);

}  // namespace squall::ledger
