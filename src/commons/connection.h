#pragma once

#include <memory>
#include <string>

#include "ledger/database.h"

namespace squall::commons {

// The way to the commons' tables in a ledger: a PostgreSQL URL or the path of a SQLite file.
// It connects when first used, and again if the database has been away. For one thread.
class Connection {
 public:
  Connection(std::string location, Duration max_wait)
      : location_(std::move(location)), max_wait_(max_wait) {}

  // Makes whatever is missing.
  ledger::Database& get();
  // Makes nothing: null where the ledger has no commons yet.
  ledger::Database* if_in_use();
  void close() { database_.reset(); }

 private:
  void connect();

  std::string location_;
  Duration max_wait_;
  std::unique_ptr<ledger::Database> database_;
};

}  // namespace squall::commons
