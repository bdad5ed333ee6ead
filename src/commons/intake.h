#pragma once

#include <string>

#include "ledger/database.h"

namespace squall::commons {

// Makes entries of the next few runs and acceptances that commands stored in the ledger itself.
// No token vouches for them, so their authors are `unverified`. Returns whether there were any.
bool take_in(ledger::Database& database, const std::string& project);

}  // namespace squall::commons
