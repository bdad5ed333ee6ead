#pragma once

#include <string>

#include "ledger/database.h"

namespace squall::commons {

// Turns the next batch of runs and acceptances that were stored directly in the ledger into
// entries. They came with no token, so their authors are `unverified`. Returns whether there were
// any.
bool take_in(ledger::Database& database, const std::string& project);

// Brings a few entries that an older release stored up to this one's search and lists. Returns
// whether there were any.
bool reindex(ledger::Database& database);

}  // namespace squall::commons
