#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "ledger/database.h"

// The whole commons as lines of JSON: a header, every token's hash, every entry, and a count.
namespace squall::commons {

void export_all(ledger::Database& database, const std::function<void(const std::string&)>& write);

struct Imported {
  std::size_t entries = 0;
  std::size_t present = 0;  // entries that were there already
  std::size_t tokens = 0;
};

// Checks all of the file first, and throws UsageError if it is damaged, cut short, or at odds with
// an entry in the database. An import that was stopped is finished by doing it again.
Imported import_all(ledger::Database& database, const std::string& file);

// Like an export followed by an import, but with no file.
Imported copy_all(ledger::Database& from, ledger::Database& to);

// "3 entries and 1 token; 0 there already".
std::string describe(const Imported& imported);

}  // namespace squall::commons
