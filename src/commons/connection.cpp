#include "commons/connection.h"

#include <filesystem>

#include "base/files.h"
#include "commons/schema.h"
#include "ledger/schema.h"

namespace squall::commons {

void Connection::connect() {
  try {
    if (database_) database_->query("SELECT 1");
  } catch (const Error&) {
    close();
  }
  if (!database_) database_ = ledger::open_database(location_, max_wait_);
}

ledger::Database& Connection::get() {
  if (!database_ && !ledger::is_postgres(location_) && !std::filesystem::exists(location_))
    if (const auto folder = std::filesystem::path(location_).parent_path();
        !folder.empty() && !std::filesystem::exists(folder))
      make_state_folder(folder);
  connect();
  // On every use, so that a process stops once a newer release has changed the tables.
  ledger::migrate(*database_, ledger::ledger_schema, ledger::migrations());
  ledger::migrate(*database_, schema_name, migrations());
  return *database_;
}

ledger::Database* Connection::if_in_use() {
  if (!ledger::is_postgres(location_)) {
    // The file may have been replaced, and opening it costs next to nothing.
    close();
    if (!std::filesystem::exists(location_)) return nullptr;
  }
  if (!database_) connect();
  return database_->version(schema_name) == 0 ? nullptr : database_.get();
}

}  // namespace squall::commons
