#pragma once

#include <memory>
#include <string>

#include "ledger/database.h"

namespace squall::commons {

// A connection to the commons' tables in a ledger, given by a PostgreSQL URL or a SQLite path. It
// connects when first used, and reconnects after a failure. Not thread-safe.
class Connection {
 public:
  Connection(std::string location, Duration max_wait)
      : location_(std::move(location)), max_wait_(max_wait) {}

  // Creates the file and the tables if they are missing.
  ledger::Database& get();
  // Creates nothing. Returns null if the ledger has no commons tables yet.
  ledger::Database* if_in_use();
  void close() { database_.reset(); }

 private:
  void connect();

  std::string location_;
  Duration max_wait_;
  std::unique_ptr<ledger::Database> database_;
};

}  // namespace squall::commons
