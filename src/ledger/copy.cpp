#include "ledger/copy.h"

#include <fmt/core.h>

#include <map>

#include "ledger/rows.h"
#include "ledger/schema.h"

namespace squall::ledger {
namespace {

using Rows = std::vector<Database::Row>;

// By run.
std::map<std::string, Rows> outcome_rows(Database& from, const Rows& runs) {
  const auto statement = fmt::format(
      "SELECT {} FROM outcomes WHERE run IN (SELECT id FROM runs WHERE ordinal BETWEEN $1 AND $2) "
      "ORDER BY ordinal",
      outcome_columns);
  std::map<std::string, Rows> outcomes;
  for (const auto& row : from.query(statement, {runs.front().back(), runs.back().back()}))
    outcomes[row.front()].push_back(row);
  return outcomes;
}

}  // namespace

Copied copy_ledger(Database& from, Database& to) {
  if (from.version(ledger_schema) == 0) throw UsageError("{} holds no ledger to copy", from.name());
  migrate(from, ledger_schema, migrations());
  migrate(to, ledger_schema, migrations());

  Copied copied;
  // A transaction for each page lets other writers take their turn.
  read_pages(from, "runs", run_columns, [&](Rows& runs) {
    auto outcomes = outcome_rows(from, runs);
    to.transact([&] {
      for (auto& run : runs) {
        run.pop_back();
        ++(append_run(to, run, outcomes[run.at(0)]) ? copied.runs : copied.known);
      }
    });
  });
  read_pages(from, "acceptances", acceptance_columns, [&](Rows& acceptances) {
    to.transact([&] {
      for (auto& acceptance : acceptances) {
        acceptance.pop_back();
        ++(append_acceptance(to, acceptance) ? copied.acceptances : copied.known);
      }
    });
  });
  return copied;
}

}  // namespace squall::ledger
