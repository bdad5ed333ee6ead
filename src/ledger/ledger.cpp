#include "ledger/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/files.h"
#include "base/random.h"
#include "base/words.h"
#include "ledger/detail.h"
#include "ledger/order.h"
#include "ledger/rows.h"
#include "ledger/schema.h"

namespace squall::ledger {

namespace {

namespace fs = std::filesystem;
using judge::RunResult;

std::string pending_folder(const std::string& folder) { return folder + "/pending"; }

template <class Stored>
std::vector<Stored> details(Database* database, std::string_view table,
                            Stored (*read)(std::string_view)) {
  std::vector<Stored> all;
  if (!database) return all;
  read_pages(*database, table, "detail", [&](const std::vector<Database::Row>& rows) {
    for (const auto& row : rows) {
      try {
        all.push_back(read(row.front()));
      } catch (const UsageError& error) {
        throw UsageError("{} is damaged ({}); restore it, or move it aside to start a new one",
                         database->name(), error.what());
      }
    }
  });
  return all;
}

bool insert(Database& database, const RunResult& run) {
  std::vector<Database::Row> outcomes;
  for (const auto& outcome : outcomes_of(run)) {
    outcomes.push_back({run.run, printable(outcome.experiment), outcome.fingerprint,
                        std::string(word(outcome.verdict)), std::string(word(outcome.status)),
                        to_detail(outcome)});
  }
  return append_run(database,
                    {run.run, run.started, printable(run.by), printable(run.commit),
                     std::to_string(run.seed), printable(run.history), to_json(run)},
                    outcomes);
}

Database::Row acceptance_row(const Acceptance& entry) {
  const auto detail = to_detail(entry);
  return {digest(detail, 32), utc_now(), printable(entry.experiment), printable(entry.fingerprint),
          detail};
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
      throw UsageError("{} is damaged ({}); move it aside", printable(file.string()), error.what());
    }
  }
  return pending;
}

// `waiting` was read before the database, which may be null.
std::optional<RunResult> find_run(Database* database, const std::vector<Pending>& waiting,
                                  const std::string& id) {
  std::optional<RunResult> run;
  if (database)
    for (const auto& row :
         database->query("SELECT result FROM runs WHERE id = $1", {printable(id)}))
      run = judge::result_from_json(row.front());
  for (const auto& pending : waiting)
    if (pending.run.run == id && (!run || supersedes(pending.run, *run))) run = pending.run;
  return run;
}

std::vector<Outcome> all_outcomes(Database* database, const std::vector<Pending>& waiting) {
  auto outcomes = details(database, "outcomes", outcome_from_detail);
  for (const auto& pending : waiting) {
    const auto& run = pending.run;
    std::erase_if(outcomes,
                  [&](const Outcome& old) { return old.unfinished && old.run == run.run; });
    if (std::ranges::count(outcomes, run.run, &Outcome::run) == 0)
      std::ranges::move(outcomes_of(run), std::back_inserter(outcomes));
  }
  put_in_order(outcomes);
  return outcomes;
}

// Saves a run that the ledger refused in the pending folder. Returns a sentence for the user.
std::string spool(const std::string& folder, const RunResult& run) {
  const auto now = std::chrono::system_clock::now().time_since_epoch() / 1us;
  const auto ending = fmt::format("-{}.json", digest(run.run));
  const auto file = fmt::format("{}/{:020}{}", pending_folder(folder), now, ending);
  try {
    make_state_folder(folder);
    write_file(file, to_json(run));
  } catch (const RunError&) {
    return "This run is not on record.";
  }
  // An earlier state of the run has a file of its own, which another process may be taking in.
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(pending_folder(folder), ignored))
    if (entry.path() != file && entry.path().string().ends_with(ending))
      fs::remove(entry.path(), ignored);
  return fmt::format("This run is safe in {}, and the next run will add it to the ledger.",
                     printable(file));
}

}  // namespace

std::string default_ledger(const std::string& state_folder) { return state_folder + "/ledger.db"; }

Ledger::Ledger(std::string state_folder, std::string location, Duration max_wait)
    : folder_(std::move(state_folder)),
      location_(location.empty() ? default_ledger(folder_) : std::move(location)),
      max_wait_(max_wait) {}

std::unique_ptr<Database> Ledger::open_to_read() const {
  std::error_code error;
  if (!is_postgres(location_) && fs::status(location_, error).type() == fs::file_type::not_found)
    return nullptr;
  auto database = open_database(location_, max_wait_);
  if (database->version(ledger_schema) == 0) return nullptr;
  migrate(*database, ledger_schema, migrations());
  return database;
}

std::size_t Ledger::write(const RunResult* run, const std::vector<Acceptance>& acceptances) {
  if (location_ == default_ledger(folder_)) make_state_folder(folder_);
  const auto database = open_database(location_, max_wait_);
  migrate(*database, ledger_schema, migrations());
  std::vector<Pending> pending;
  std::size_t taken_in = 0;
  database->transact([&] {
    pending = pending_runs(folder_);
    for (const auto& earlier : pending) taken_in += insert(*database, earlier.run) ? 1 : 0;
    if (run) insert(*database, *run);
    for (const auto& entry : acceptances) {
      const auto row = acceptance_row(entry);
      // A run brings all that are in the file, whether or not they are new.
      if (!append_acceptance(*database, row) && !run) renew_acceptance(*database, row);
    }
  });
  std::error_code ignored;  // a leftover file is harmless: its run's id is already stored
  for (const auto& taken : pending) fs::remove(taken.file, ignored);
  return taken_in;
}

void Ledger::each_run(const std::function<void(RunResult)>& take) const {
  const auto pending = pending_runs(folder_);
  const auto database = open_to_read();
  const auto outcomes = all_outcomes(database.get(), pending);
  std::map<std::string_view, std::vector<const Outcome*>> by_run;
  for (const auto& outcome : outcomes) by_run[outcome.run].push_back(&outcome);
  for (const auto& outcome : outcomes) {
    const auto& own = by_run[outcome.run];
    auto run =
        &outcome == own.back() ? find_run(database.get(), pending, outcome.run) : std::nullopt;
    if (!run) continue;
    for (const auto* one : own)
      if (one->fixes) mark_fixed(*run, one->experiment, *one->fixes);
    take(std::move(*run));
  }
}

std::optional<RunResult> Ledger::run(const std::string& id) const {
  const auto pending = pending_runs(folder_);
  // Pending runs come first, since the database may be unreachable.
  for (const auto& waiting : pending)
    if (waiting.run.run == id && !waiting.run.unfinished) return waiting.run;
  return find_run(open_to_read().get(), pending, id);
}

std::vector<Outcome> Ledger::outcomes() const {
  const auto pending = pending_runs(folder_);
  return all_outcomes(open_to_read().get(), pending);
}

std::vector<Acceptance> Ledger::acceptances() const {
  return details(open_to_read().get(), "acceptances", acceptance_from_detail);
}

std::vector<std::pair<Acceptance, std::string>> Ledger::dated_acceptances() const {
  std::vector<std::pair<Acceptance, std::string>> all;
  if (const auto database = open_to_read())
    read_pages(*database, "acceptances", "detail, recorded", [&](const auto& rows) {
      for (const auto& row : rows) all.emplace_back(acceptance_from_detail(row[0]), row[1]);
    });
  return all;
}

void Ledger::add(const RunResult& run, const std::vector<Acceptance>& acceptances) {
  try {
    write(&run, acceptances);
  } catch (const Error& error) {
    throw RunError("{}. {}", error.what(), spool(folder_, run));
  }
}

void Ledger::add(const Acceptance& acceptance) { write(nullptr, {acceptance}); }

std::size_t Ledger::take_in_pending() { return write(nullptr, {}); }

}  // namespace squall::ledger
