#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/time.h"

struct sqlite3;

namespace squall::ledger {

// All that is particular to SQLite. Statements are portable SQL with parameters $1, $2, and every
// value is text. Failures are thrown as Locked, as UsageError for a damaged file, or as RunError.
class Database {
 public:
  using Row = std::vector<std::string>;

  // Makes the file if it is missing. `patience` bounds each wait for another process.
  Database(std::string path, Duration patience);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  std::vector<Row> query(const std::string& statement, const Row& parameters = {});

  // Runs `work` as the only writer, and keeps all that it did or none.
  void transact(const std::function<void()>& work);

  // How many migrations have been applied.
  int version();
  void set_version(int version);

 private:
  [[noreturn]] void fail(int code) const;

  std::string path_;
  Duration patience_;
  sqlite3* handle_ = nullptr;
};

}  // namespace squall::ledger
