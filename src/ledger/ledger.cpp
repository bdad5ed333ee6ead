#include "ledger/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "base/files.h"
#include "base/json_fields.h"
#include "base/random.h"
#include "ledger/rows.h"
#include "ledger/schema.h"

namespace squall::ledger {

// The `detail` columns are flat, so that their format depends on nothing outside this file.
struct StoredOutcome {
  Outcome outcome;
  std::optional<std::string> fixes_run;
  std::string fixes_commit;
};

struct StoredAcceptance {
  Acceptance entry;
  std::string until;
};

void fields(Failure& x, auto&& f) {
  f("variant", x.variant);
  f("verdict", x.verdict);
  f("findings", x.findings);
}

void fields(Rerun& x, auto&& f) {
  f("seed", x.seed);
  f("trials", x.trials);
}

void fields(StoredOutcome& stored, auto&& f) {
  auto& x = stored.outcome;
  f("run", x.run);
  f("started", x.started);
  f("by", x.by);
  f("commit", x.commit);
  f("experiment", x.experiment);
  f("question", x.question);
  f("fingerprint", x.fingerprint);
  f("verdict", x.verdict);
  f("status", x.status);
  f("seed", x.seed);
  f("trials", x.trials);
  f("failures", x.failures);
  f("unjudged", x.unjudged);
  f("failed_trials", x.failed_trials);
  f("judged_trials", x.judged_trials);
  f("fixes_run", stored.fixes_run);
  f("fixes_commit", stored.fixes_commit);
}

void fields(StoredAcceptance& stored, auto&& f) {
  auto& x = stored.entry;
  f("experiment", x.experiment);
  f("fingerprint", x.fingerprint);
  f("by", x.by);
  f("reason", x.reason);
  f("until", stored.until);
  f("accepts", x.accepts);
  f("rerun", x.rerun);
}

namespace {

namespace fs = std::filesystem;
using judge::RunResult;

std::string pending_folder(const std::string& folder) { return folder + "/pending"; }

template <class Stored>
std::vector<Stored> details(Database* database, std::string_view table) {
  std::vector<Stored> all;
  if (!database) return all;
  read_pages(*database, table, "detail", [&](const std::vector<Database::Row>& rows) {
    for (const auto& row : rows) {
      boost::json::error_code error;
      const auto value = boost::json::parse(row.front(), error);
      if (error)
        throw UsageError(fmt::format(
            "{} is damaged (a row is not JSON); restore it, or move it aside to start a new one",
            database->name()));
      json::read(value, all.emplace_back());
    }
  });
  return all;
}

bool insert(Database& database, const RunResult& run) {
  std::vector<Database::Row> outcomes;
  for (const auto& outcome : outcomes_of(run)) {
    StoredOutcome stored{.outcome = outcome};
    if (outcome.fixes) {
      stored.fixes_run = outcome.fixes->run;
      stored.fixes_commit = outcome.fixes->commit;
    }
    outcomes.push_back({run.run, printable(outcome.experiment), outcome.fingerprint,
                        std::string(word(outcome.verdict)), std::string(word(outcome.status)),
                        boost::json::serialize(json::write(stored))});
  }
  return append_run(database,
                    {run.run, run.started, printable(run.by), printable(run.commit),
                     std::to_string(run.seed), printable(run.history), to_json(run)},
                    outcomes);
}

void insert(Database& database, const Acceptance& entry) {
  const auto detail =
      boost::json::serialize(json::write(StoredAcceptance{entry, date_text(entry.until)}));
  append_acceptance(database, {digest(detail, 32), utc_now(), printable(entry.experiment),
                               printable(entry.fingerprint), detail});
}

struct Pending {
  fs::path file;
  RunResult run;
};

// Readers call this before they read the ledger, so a run that is being taken in is not missed.
std::vector<Pending> pending_runs(const std::string& folder) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(pending_folder(folder), missing))
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  std::ranges::sort(files);
  std::vector<Pending> pending;
  for (const auto& file : files) {
    const auto text = read_file_if_present(file, limits::stored_result_bytes);
    if (!text) continue;
    try {
      pending.push_back({file, judge::result_from_json(*text)});
    } catch (const UsageError& error) {
      throw UsageError(
          fmt::format("{} is damaged ({}); move it aside", printable(file.string()), error.what()));
    }
  }
  return pending;
}

// Says what became of the run.
std::string spool(const std::string& folder, const RunResult& run) {
  const auto now = std::chrono::system_clock::now().time_since_epoch() / 1us;
  const auto file = fmt::format("{}/{:020}-{}.json", pending_folder(folder), now, digest(run.run));
  try {
    make_state_folder(folder);
    write_file(file, to_json(run));
  } catch (const RunError&) {
    return "This run is not on record.";
  }
  return fmt::format("This run is safe in {}, and the next one will take it in.", printable(file));
}

}  // namespace

std::string default_ledger(const std::string& state_folder) { return state_folder + "/ledger.db"; }

Ledger::Ledger(std::string state_folder, std::string location, Duration patience)
    : folder_(std::move(state_folder)),
      location_(location.empty() ? default_ledger(folder_) : std::move(location)),
      patience_(patience) {}

std::unique_ptr<Database> Ledger::open_to_read() const {
  std::error_code error;
  if (!is_postgres(location_) && fs::status(location_, error).type() == fs::file_type::not_found)
    return nullptr;
  auto database = open_database(location_, patience_);
  if (database->version(ledger_schema) == 0) return nullptr;
  migrate(*database, ledger_schema, migrations());
  return database;
}

std::size_t Ledger::write(const RunResult* run, const std::vector<Acceptance>& acceptances) {
  if (location_ == default_ledger(folder_)) make_state_folder(folder_);
  const auto database = open_database(location_, patience_);
  migrate(*database, ledger_schema, migrations());
  std::vector<Pending> pending;
  std::size_t taken_in = 0;
  database->transact([&] {
    pending = pending_runs(folder_);
    for (const auto& earlier : pending) taken_in += insert(*database, earlier.run) ? 1 : 0;
    if (run) insert(*database, *run);
    for (const auto& entry : acceptances) insert(*database, entry);
  });
  std::error_code ignored;  // a file that stays is skipped by its id from now on
  for (const auto& taken : pending) fs::remove(taken.file, ignored);
  return taken_in;
}

std::vector<RunResult> Ledger::runs() const {
  auto pending = pending_runs(folder_);
  std::vector<RunResult> runs;
  if (const auto database = open_to_read())
    read_pages(*database, "runs", "result", [&](const std::vector<Database::Row>& rows) {
      for (const auto& row : rows) runs.push_back(judge::result_from_json(row.front()));
    });
  for (auto& waiting : pending)
    if (std::ranges::count(runs, waiting.run.run, &RunResult::run) == 0)
      runs.push_back(std::move(waiting.run));
  return runs;
}

std::optional<RunResult> Ledger::run(const std::string& id) const {
  for (auto& waiting : pending_runs(folder_))
    if (waiting.run.run == id) return std::move(waiting.run);
  const auto database = open_to_read();
  if (!database) return std::nullopt;
  const auto found = database->query("SELECT result FROM runs WHERE id = $1", {printable(id)});
  if (found.empty()) return std::nullopt;
  return judge::result_from_json(found.front().front());
}

std::vector<Outcome> Ledger::outcomes() const {
  const auto pending = pending_runs(folder_);
  std::vector<Outcome> outcomes;
  for (auto& stored : details<StoredOutcome>(open_to_read().get(), "outcomes")) {
    if (stored.fixes_run) stored.outcome.fixes = {*stored.fixes_run, stored.fixes_commit};
    outcomes.push_back(std::move(stored.outcome));
  }
  for (const auto& waiting : pending)
    if (std::ranges::count(outcomes, waiting.run.run, &Outcome::run) == 0)
      std::ranges::move(outcomes_of(waiting.run), std::back_inserter(outcomes));
  return outcomes;
}

std::vector<Acceptance> Ledger::acceptances() const {
  std::vector<Acceptance> acceptances;
  for (auto& stored : details<StoredAcceptance>(open_to_read().get(), "acceptances")) {
    stored.entry.until = parse_date(stored.until).value_or(Date{});
    acceptances.push_back(std::move(stored.entry));
  }
  return acceptances;
}

void Ledger::add(const RunResult& run, const std::vector<Acceptance>& acceptances) {
  try {
    write(&run, acceptances);
  } catch (const Error& error) {
    throw RunError(fmt::format("{}. {}", error.what(), spool(folder_, run)));
  }
}

void Ledger::add(const Acceptance& acceptance) { write(nullptr, {acceptance}); }

std::size_t Ledger::take_in_pending() { return write(nullptr, {}); }

}  // namespace squall::ledger
