#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"

namespace squall::ledger {

// The database could not be reached, or did not answer in time. A retry may succeed.
struct Unavailable : RunError {
  using RunError::RunError;
};

// One connection to SQLite or PostgreSQL, for one thread at a time. Statements are portable SQL
// with parameters $1, $2. Every value is text, which PostgreSQL wants as UTF-8 with no NUL, and
// NULL reads as "". Failures are thrown as Unavailable, as UsageError for a damaged file, or as
// RunError.
class Database {
 public:
  using Row = std::vector<std::string>;

  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  virtual std::vector<Row> query(const std::string& statement, const Row& parameters = {}) = 0;

  // Runs `work` in a transaction. Only one transact() runs at a time, across all processes.
  virtual void transact(const std::function<void()>& work) = 0;

  // How many migrations have been applied to the set of tables called `schema`.
  virtual int version(const std::string& schema);
  virtual void set_version(const std::string& schema, int version);

  // Leaves no byte on disk of what has been deleted or overwritten, where the engine allows.
  virtual void purge_deleted() {}

  // For messages: printable, and without a password.
  virtual std::string name() const = 0;

 protected:
  [[noreturn]] void locked_out(Duration max_wait) const;

 private:
  virtual bool has_table(const std::string& table) = 0;
};

// A location is a PostgreSQL URL, or the path of a SQLite file.
bool is_postgres(std::string_view location);

// Throws UsageError for what is neither. It never repeats the text, which may hold a password.
void check_location(const std::string& location);

// Makes a SQLite file that is missing. `max_wait` bounds each wait.
std::unique_ptr<Database> open_database(const std::string& location, Duration max_wait);

// What open_database does for a path.
std::unique_ptr<Database> open_sqlite(const std::string& path, Duration max_wait);

// Migration N is the statements that take a schema from version N to N + 1.
using Migrations = std::vector<std::vector<std::string>>;

// Applies those that are missing, in a transaction of its own; with none missing it only reads.
// Throws UsageError for a schema of a newer release.
void migrate(Database& database, const std::string& schema, const Migrations& migrations);

}  // namespace squall::ledger
