#include "ledger/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "base/files.h"
#include "base/json_fields.h"
#include "base/random.h"
#include "ledger/database.h"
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

std::string ledger_path(const std::string& folder) { return folder + "/ledger.db"; }
std::string pending_folder(const std::string& folder) { return folder + "/pending"; }

template <class Stored>
Stored from_detail(const std::string& text, const std::string& folder) {
  boost::json::error_code error;
  const auto value = boost::json::parse(text, error);
  if (error)
    throw UsageError(fmt::format(
        "{} is damaged (a row is not JSON); restore it, or move it aside to start a new one",
        printable(ledger_path(folder))));
  Stored stored;
  json::read(value, stored);
  return stored;
}

int known_version(Database& database, const std::string& folder) {
  const int version = database.version();
  const auto newest = static_cast<int>(migrations().size());
  if (version < 0 || version > newest)
    throw UsageError(fmt::format(
        "the ledger {} is from a newer release of squall (format {}, and this one reads up to {}); "
        "upgrade squall. The ledger was left untouched",
        printable(ledger_path(folder)), version, newest));
  return version;
}

// Inside a transaction, so that of two processes only one migrates.
void migrate(Database& database, const std::string& folder) {
  const auto all = migrations();
  for (int version = known_version(database, folder); version < std::ssize(all); ++version) {
    for (const auto& statement : all[version]) database.query(statement);
    database.set_version(version + 1);
  }
}

// The first column of each row; nothing where no ledger has been written yet.
std::vector<std::string> select(const std::string& folder, Duration patience,
                                const std::string& statement,
                                const Database::Row& parameters = {}) {
  std::error_code error;
  if (fs::status(ledger_path(folder), error).type() == fs::file_type::not_found) return {};
  Database database(ledger_path(folder), patience);
  const int version = known_version(database, folder);
  if (version == 0) return {};
  if (version < std::ssize(migrations())) database.transact([&] { migrate(database, folder); });
  std::vector<std::string> column;
  for (auto& row : database.query(statement, parameters)) column.push_back(std::move(row.at(0)));
  return column;
}

std::string next_ordinal(std::string_view table) {
  return fmt::format("(SELECT COALESCE(MAX(ordinal), 0) + 1 FROM {})", table);
}

void insert(Database& database, const RunResult& run) {
  if (!database.query("SELECT id FROM runs WHERE id = $1", {run.run}).empty()) return;
  database.query(
      "INSERT INTO runs VALUES ($1, " + next_ordinal("runs") + ", $2, $3, $4, $5, $6, $7)",
      {run.run, run.started, printable(run.by), run.commit, std::to_string(run.seed),
       printable(run.history), to_json(run)});
  for (const auto& outcome : outcomes_of(run)) {
    StoredOutcome stored{.outcome = outcome};
    if (outcome.fixes) {
      stored.fixes_run = outcome.fixes->run;
      stored.fixes_commit = outcome.fixes->commit;
    }
    database.query(
        "INSERT INTO outcomes VALUES (" + next_ordinal("outcomes") + ", $1, $2, $3, $4, $5, $6)",
        {run.run, outcome.experiment, outcome.fingerprint, std::string(word(outcome.verdict)),
         std::string(word(outcome.status)), boost::json::serialize(json::write(stored))});
  }
}

void insert(Database& database, const Acceptance& entry) {
  const auto detail =
      boost::json::serialize(json::write(StoredAcceptance{entry, date_text(entry.until)}));
  database.query("INSERT INTO acceptances VALUES ($1, " + next_ordinal("acceptances") +
                     ", $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING",
                 {digest(detail, 32), utc_now(), entry.experiment, entry.fingerprint, detail});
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
    write_file(file, to_json(run));
  } catch (const RunError&) {
    return "This run is not on record.";
  }
  return fmt::format("This run is safe in {}, and the next one will take it in.", printable(file));
}

void write(const std::string& folder, Duration patience, const RunResult* run,
           const std::vector<Acceptance>& acceptances) {
  make_state_folder(folder);
  Database database(ledger_path(folder), patience);
  std::vector<Pending> pending;
  database.transact([&] {
    migrate(database, folder);
    pending = pending_runs(folder);
    for (const auto& earlier : pending) insert(database, earlier.run);
    if (run) insert(database, *run);
    for (const auto& entry : acceptances) insert(database, entry);
  });
  std::error_code ignored;  // a file that stays is skipped by its id from now on
  for (const auto& taken : pending) fs::remove(taken.file, ignored);
}

}  // namespace

Ledger::Ledger(std::string state_folder, Duration patience)
    : folder_(std::move(state_folder)), patience_(patience) {}

std::vector<RunResult> Ledger::runs() const {
  auto pending = pending_runs(folder_);
  std::vector<RunResult> runs;
  for (const auto& text : select(folder_, patience_, "SELECT result FROM runs ORDER BY ordinal"))
    runs.push_back(judge::result_from_json(text));
  for (auto& waiting : pending)
    if (std::ranges::count(runs, waiting.run.run, &RunResult::run) == 0)
      runs.push_back(std::move(waiting.run));
  return runs;
}

std::optional<RunResult> Ledger::run(const std::string& id) const {
  for (auto& waiting : pending_runs(folder_))
    if (waiting.run.run == id) return std::move(waiting.run);
  const auto found = select(folder_, patience_, "SELECT result FROM runs WHERE id = $1", {id});
  if (found.empty()) return std::nullopt;
  return judge::result_from_json(found.front());
}

std::vector<Outcome> Ledger::outcomes() const {
  const auto pending = pending_runs(folder_);
  std::vector<Outcome> outcomes;
  for (const auto& text :
       select(folder_, patience_, "SELECT detail FROM outcomes ORDER BY ordinal")) {
    auto stored = from_detail<StoredOutcome>(text, folder_);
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
  for (const auto& text :
       select(folder_, patience_, "SELECT detail FROM acceptances ORDER BY ordinal")) {
    auto stored = from_detail<StoredAcceptance>(text, folder_);
    stored.entry.until = parse_date(stored.until).value_or(Date{});
    acceptances.push_back(std::move(stored.entry));
  }
  return acceptances;
}

void Ledger::add(const RunResult& run, const std::vector<Acceptance>& acceptances) {
  try {
    write(folder_, patience_, &run, acceptances);
  } catch (const Error& error) {
    throw RunError(fmt::format("{}. {}", error.what(), spool(folder_, run)));
  }
}

void Ledger::add(const Acceptance& acceptance) { write(folder_, patience_, nullptr, {acceptance}); }

}  // namespace squall::ledger
