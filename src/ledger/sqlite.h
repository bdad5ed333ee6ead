#pragma once

#include "ledger/database.h"

struct sqlite3;

namespace squall::ledger {

class Sqlite final : public Database {
 public:
  // Makes the file if it is missing. `max_wait` bounds each wait for another process.
  Sqlite(std::string path, Duration max_wait);
  ~Sqlite() override;

  std::vector<Row> query(const std::string& statement, const Row& parameters = {}) override;
  void transact(const std::function<void()>& work) override;
  int version(const std::string& schema) override;
  void set_version(const std::string& schema, int version) override;
  void purge_deleted() override;
  std::string name() const override;

 private:
  bool has_table(const std::string& table) override;
  [[noreturn]] void not_a_ledger() const;
  [[noreturn]] void fail(int code) const;

  std::string path_;
  Duration max_wait_;
  sqlite3* handle_ = nullptr;
};

}  // namespace squall::ledger
