#include "ledger/database.h"

#include "base/regex.h"
#include "base/text.h"
#include "ledger/postgres.h"

namespace squall::ledger {

int Database::version(const std::string& schema) {
  if (!has_table("squall_versions")) return 0;
  const auto rows = query("SELECT version FROM squall_versions WHERE name = $1", {schema});
  return rows.empty() ? 0 : parse_number<int>(rows[0].at(0)).value_or(-1);
}

void Database::set_version(const std::string& schema, int version) {
  query(
      "CREATE TABLE IF NOT EXISTS squall_versions "
      "(name TEXT PRIMARY KEY, version INTEGER NOT NULL)");
  query(
      "INSERT INTO squall_versions VALUES ($1, $2) "
      "ON CONFLICT (name) DO UPDATE SET version = excluded.version",
      {schema, std::to_string(version)});
}

void Database::locked_out(Duration max_wait) const {
  throw Unavailable(
      "the ledger {} is locked: another process held it for {}; let that finish, or stop it",
      name(), show(max_wait));
}

bool is_postgres(std::string_view location) {
  return location.starts_with("postgresql://") || location.starts_with("postgres://");
}

void check_location(const std::string& location) {
  // These look like mistyped connection strings. Used as a path, one could put a password in a file
  // name.
  static const Regex meant_for_a_server(R"((?i)://|^\s*postgres(ql)?:|password\s*=|^host\s*=)");
  if (is_postgres(location))
    postgres_name(location);
  else if (meant_for_a_server.found_in(location))
    throw UsageError(
        "a ledger is a URL that starts with postgresql://, or the path of a SQLite file");
}

std::unique_ptr<Database> open_database(const std::string& location, Duration max_wait) {
  if (is_postgres(location)) return std::make_unique<Postgres>(location, max_wait);
  check_location(location);
  return open_sqlite(location, max_wait);
}

void migrate(Database& database, const std::string& schema, const Migrations& migrations) {
  const auto newest = static_cast<int>(migrations.size());
  const auto known_version = [&] {
    const int version = database.version(schema);
    if (version < 0 || version > newest)
      throw UsageError(
          "the {0} {1} is from a newer release of squall (format {2}, and this one reads up to "
          "{3}); upgrade squall. The {0} was left untouched",
          schema, database.name(), version, newest);
    return version;
  };
  if (known_version() == newest) return;
  // The version is read again inside, so that of two processes only one migrates.
  database.transact([&] {
    for (int version = known_version(); version < newest; ++version) {
      for (const auto& statement : migrations[version]) database.query(statement);
      database.set_version(schema, version + 1);
    }
  });
}

}  // namespace squall::ledger
