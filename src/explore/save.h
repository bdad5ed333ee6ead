#pragma once

#include <string>
#include <vector>

#include "explore/case.h"
#include "loader/load.h"

// `--write`. A new file extends the explored one, so it holds no copy of a setting or a secret. A
// file that exists gets lines added, and loses none.
namespace squall::explore {

// Throws UsageError for a file that cannot be written. Call it before exploring, to fail early.
void check_savable(const loader::Setting& setting, const std::string& path);

// Returns the names that the cases have there: one that the file has already is not added again.
// Throws UsageError and RunError.
std::vector<std::string> save(const loader::Setting& setting, const std::string& path,
                              const std::vector<Case>& cases);

}  // namespace squall::explore
