#pragma once

#include "ledger/database.h"

namespace squall::ledger {

struct Copied {
  std::size_t runs = 0;
  std::size_t acceptances = 0;
  std::size_t known = 0;  // runs and acceptances that were there already
};

// Appends to `to` the runs and acceptances of `from` that it lacks, unchanged and in order. An
// interrupted copy leaves only whole runs, and repeating it copies the rest.
Copied copy_ledger(Database& from, Database& to);

}  // namespace squall::ledger
