#include "commons/intake.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "commons/publish.h"
#include "ledger/detail.h"
#include "ledger/status.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

// The next row of a table of the ledger: its ordinal, time and JSON.
std::optional<Database::Row> next_row(Database& database, std::string_view table,
                                      std::string_view columns) {
  auto rows = database.query(fmt::format(
      "SELECT ordinal, {1} FROM {0} WHERE ordinal > (SELECT COALESCE(MAX(ordinal), 0) FROM "
      "commons_intake WHERE source = '{0}') ORDER BY ordinal LIMIT 1",
      table, columns));
  if (rows.empty()) return std::nullopt;
  return std::move(rows.front());
}

std::optional<Database::Row> next_run(Database& database) {
  return next_row(database, "runs", "started, result");
}

std::optional<Database::Row> next_acceptance(Database& database) {
  return next_row(database, "acceptances", "recorded, detail, id");
}

// Whether the run shows that the acceptance had been removed from its file, which the ledger does
// not record. With the acceptance in place, the run would have been accepted or had a note about
// it.
bool ran_without(judge::ExperimentResult result, const ledger::Acceptance& acceptance,
                 ledger::Date day) {
  if (acceptance.retired || result.held_open || result.fingerprint != acceptance.fingerprint)
    return false;
  if (result.status == judge::Status::passed || result.status == judge::Status::fixed)
    return result.notes.empty();
  if (result.status != judge::Status::open) return false;
  ledger::settle(result, {}, {acceptance}, day);
  return result.acceptance.has_value();
}

// An acceptance can return to its file with no `squall accept`, as through git. The ledger then
// has no new row for it, and only a run shows that it is back.
void revive_used(ProjectWriter& writer, const judge::ExperimentResult& result) {
  const auto& used = *result.acceptance;
  for (const auto& entry :
       writer.list(topic::acceptances_of(report::slug(result.name)), limits::listed_entries)) {
    const auto& terms = *entry.acceptance;
    if (terms.retired || terms.fingerprint != result.fingerprint || terms.by != used.by ||
        terms.reason != used.reason || ledger::date_text(terms.until) != used.until)
      continue;
    add_acceptance(writer, {.name = terms.by}, terms, true);
    return;
  }
}

void take_run(ProjectWriter& writer, const judge::RunResult& run) {
  if (entry_for(writer, run)) return;
  const Author author{.name = run.by.empty() ? "unknown" : run.by};
  add_run(writer, author, run);
  const auto day = ledger::parse_date(run.started.substr(0, 10)).value_or(ledger::utc_today());
  for (const auto& result : run.experiments)
    for (const auto& held : std::vector(writer.summary_of(result.name).acceptances))
      if (writer.summary_of(result.name).is_latest(run.run) &&
          ran_without(result, held.acceptance, day))
        withdraw(writer, author, result.name, held.key);
  for (const auto& result : run.experiments)
    if (result.acceptance && writer.summary_of(result.name).is_latest(run.run))
      revive_used(writer, result);
}

bool take_next(ProjectWriter& writer) {
  const auto run = next_run(writer.database);
  const auto accepted = next_acceptance(writer.database);
  if (!run && !accepted) return false;
  const bool run_first = run && (!accepted || run->at(1) <= accepted->at(1));
  if (run_first) {
    take_run(writer, judge::result_from_json(run->at(2)));
  } else {
    const auto acceptance = ledger::acceptance_from_detail(accepted->at(2));
    // After a copy every row is taken in again, so only one that is newer than its entry revives
    // it.
    const auto earlier = writer.last_in(topic::acceptance(report::slug(accepted->at(3))));
    add_acceptance(writer, {.name = acceptance.by}, acceptance,
                   earlier && writer.brief(*earlier)->at < accepted->at(1));
  }
  writer.database.query(
      "INSERT INTO commons_intake VALUES ($1, $2) ON CONFLICT (source) DO UPDATE SET ordinal = "
      "excluded.ordinal",
      {run_first ? "runs" : "acceptances", run_first ? run->at(0) : accepted->at(0)});
  return true;
}

}  // namespace

bool take_in(Database& database, const std::string& project) {
  if (!next_run(database) && !next_acceptance(database)) return false;
  write_to(database, project, [](ProjectWriter& writer) {
    for (std::size_t taken = 0; taken < limits::entry_batch; ++taken)
      if (!take_next(writer)) break;
  });
  return true;
}

bool reindex(Database& database) {
  const auto project = project_to_reindex(database);
  if (project) write_to(database, *project, [](ProjectWriter& writer) { writer.reindex(); });
  return project.has_value();
}

}  // namespace squall::commons
