#include "ledger/rows.h"

#include <fmt/core.h>

#include "ledger/order.h"

namespace squall::ledger {
namespace {

// A run's row holds its whole result, which may be megabytes.
std::size_t rows_in_a_page(std::string_view table) { return table == "runs" ? 20 : 500; }

bool append_row(Database& database, std::string_view table, std::string_view columns,
                const Database::Row& row) {
  std::string slots;
  for (std::size_t i = 1; i <= row.size(); ++i) slots += fmt::format("${}, ", i);
  const auto statement = fmt::format(
      "INSERT INTO {0} ({1}, ordinal) VALUES ({2}(SELECT COALESCE(MAX(ordinal), 0) + 1 FROM {0})) "
      "{3} RETURNING ordinal",
      table, columns, slots, columns.starts_with("id,") ? "ON CONFLICT (id) DO NOTHING" : "");
  return !database.query(statement, row).empty();
}

bool replace_if_unfinished(Database& database, const Database::Row& run) {
  const auto stored = database.query(
      R"(SELECT result FROM runs WHERE id = $1 AND result LIKE '%"unfinished":true%')",
      {run.front()});
  if (stored.empty() ||
      !supersedes(judge::result_from_json(run.back()), judge::result_from_json(stored[0][0])))
    return false;
  database.query(
      "UPDATE runs SET result = $2, ordinal = (SELECT MAX(ordinal) + 1 FROM runs) WHERE id = $1",
      {run.front(), run.back()});
  return true;
}

}  // namespace

void read_pages(Database& database, std::string_view table, std::string_view columns,
                const std::function<void(std::vector<Database::Row>&)>& take) {
  const auto page_rows = rows_in_a_page(table);
  const auto statement =
      fmt::format("SELECT {}, ordinal FROM {} WHERE ordinal > $1 ORDER BY ordinal LIMIT {}",
                  columns, table, page_rows);
  std::string after = "0";
  for (bool more = true; more;) {
    auto page = database.query(statement, {after});
    if (page.empty()) return;
    more = page.size() == page_rows;
    after = page.back().back();
    take(page);
  }
}

bool append_run(Database& database, const Database::Row& run,
                const std::vector<Database::Row>& outcomes) {
  const bool is_new = append_row(database, "runs", run_columns, run);
  if (!is_new && !replace_if_unfinished(database, run)) return false;
  const auto last_old =
      database.query("SELECT COALESCE(MAX(ordinal), 0) FROM outcomes").at(0).at(0);
  for (const auto& outcome : outcomes) append_row(database, "outcomes", outcome_columns, outcome);
  // Deleted last, so that ordinals are never reused. A reader between two pages would miss a reused
  // one.
  if (!is_new)
    database.query("DELETE FROM outcomes WHERE run = $1 AND ordinal <= $2",
                   {run.front(), last_old});
  return true;
}

bool append_acceptance(Database& database, const Database::Row& acceptance) {
  return append_row(database, "acceptances", acceptance_columns, acceptance);
}

void renew_acceptance(Database& database, const Database::Row& acceptance) {
  database.query(
      "UPDATE acceptances SET recorded = $2, ordinal = (SELECT MAX(ordinal) + 1 FROM acceptances) "
      "WHERE id = $1",
      {acceptance.at(0), acceptance.at(1)});
}

}  // namespace squall::ledger
