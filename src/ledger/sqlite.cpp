#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <filesystem>
#include <memory>

#include "base/files.h"
#include "base/text.h"
#include "ledger/database.h"
#include "ledger/schema.h"

namespace squall::ledger {
namespace {

class Sqlite final : public Database {
 public:
  // The default rollback journal suits a ledger better than WAL: reading needs no free space and no
  // write permission, and the ledger at rest is one file.
  Sqlite(std::string path, Duration max_wait) : path_(std::move(path)), max_wait_(max_wait) {
    // SQLite would take a file of one byte for an empty database, and write over it.
    if (std::error_code missing; std::filesystem::file_size(path_, missing) == 1) not_a_ledger();
    const int code = sqlite3_open_v2(path_.c_str(), &handle_,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    if (code != SQLITE_OK) {
      const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> closer(handle_, sqlite3_close);
      fail(code);
    }
    sqlite3_busy_timeout(handle_, static_cast<int>(max_wait / 1ms));
  }

  ~Sqlite() override { sqlite3_close(handle_); }

  [[noreturn]] void not_a_ledger() const {
    throw UsageError(
        "{} is not a ledger, and was left untouched; name another file, or move it aside", name());
  }

  [[noreturn]] void fail(int code) const {
    const auto path = name();
    if (code == SQLITE_BUSY) locked_out(max_wait_);
    if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR)
      throw UsageError(
          "{} is damaged or is not a ledger ({}); restore it, or move it aside to start a new one",
          path, printable(sqlite3_errmsg(handle_)));
    const int number = code == SQLITE_FULL ? ENOSPC
                       : code == SQLITE_IOERR || code == SQLITE_CANTOPEN
                           ? sqlite3_system_errno(handle_)
                           : 0;
    throw RunError("cannot use the ledger {}: {}", path,
                   number != 0 ? system_reason(number) : sqlite3_errmsg(handle_));
  }

  std::vector<Row> query(const std::string& statement, const Row& parameters = {}) override {
    sqlite3_stmt* prepared = nullptr;
    int code = sqlite3_prepare_v2(handle_, statement.c_str(), -1, &prepared, nullptr);
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(prepared,
                                                                           sqlite3_finalize);
    for (std::size_t i = 0; i < parameters.size() && code == SQLITE_OK; ++i) {
      const int slot = sqlite3_bind_parameter_index(prepared, fmt::format("${}", i + 1).c_str());
      code = sqlite3_bind_text64(prepared, slot, parameters[i].data(), parameters[i].size(),
                                 SQLITE_STATIC, SQLITE_UTF8);
    }
    if (code != SQLITE_OK) fail(code);

    std::vector<Row> rows;
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
      auto& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(prepared); ++column) {
        const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(prepared, column));
        row.emplace_back(text ? text : "", sqlite3_column_bytes(prepared, column));
      }
    }
    if (code != SQLITE_DONE) fail(code);
    return rows;
  }

  void transact(const std::function<void()>& work) override {
    // With the whole lock taken first, this is the only statement that waits.
    query("BEGIN EXCLUSIVE");
    try {
      work();
      query("COMMIT");
    } catch (...) {
      sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

  // The ledger's own version is in the file's header, where the first release put it.
  int version(const std::string& schema) override {
    if (!query(
             "SELECT 1 FROM sqlite_master WHERE NOT EXISTS (SELECT 1 FROM sqlite_master WHERE name "
             "IN ('outcomes', 'squall_versions')) LIMIT 1")
             .empty())
      not_a_ledger();
    if (schema != ledger_schema) return Database::version(schema);
    return parse_number<int>(query("PRAGMA user_version").at(0).at(0)).value_or(0);
  }

  void set_version(const std::string& schema, int version) override {
    if (schema != ledger_schema) return Database::set_version(schema, version);
    query(fmt::format("PRAGMA user_version = {}", version));
  }

  // Even `secure_delete` leaves copies of rows that have moved between pages, so the file is
  // rebuilt. There is a write-ahead log only if the file's owner has turned it on.
  void purge_deleted() override {
    query("VACUUM");
    if (query("PRAGMA wal_checkpoint(TRUNCATE)").at(0).at(0) != "0") locked_out(max_wait_);
  }

  std::string name() const override { return printable(path_); }

  bool has_table(const std::string& table) override {
    return !query("SELECT 1 FROM sqlite_master WHERE name = $1", {table}).empty();
  }

 private:
  std::string path_;
  Duration max_wait_;
  sqlite3* handle_ = nullptr;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::string& path, Duration max_wait) {
  return std::make_unique<Sqlite>(path, max_wait);
}

}  // namespace squall::ledger
