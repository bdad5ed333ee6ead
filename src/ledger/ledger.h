#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "judge/result.h"
#include "ledger/acceptance.h"
#include "ledger/database.h"
#include "ledger/outcome.h"

namespace squall::ledger {

// The SQLite file that is used unless another ledger is chosen.
std::string default_ledger(const std::string& state_folder);

// Every run and acceptance. Each call opens its own connection, and only the first write makes the
// file or the tables. A ledger of a newer release, or a damaged one, gives UsageError.
class Ledger {
 public:
  // `location` is as for open_database(), or empty for the default.
  Ledger(std::string state_folder, std::string location, Duration max_wait = limits::ledger_wait);

  // All return the oldest first, in the order of put_in_order() and with the fixes that it finds.
  // Runs are passed one at a time, as together they may not fit in memory.
  void each_run(const std::function<void(judge::RunResult)>& take) const;
  std::vector<Outcome> outcomes() const;
  std::vector<Acceptance> acceptances() const;
  // Each with the UTC time at which it was last stored.
  std::vector<std::pair<Acceptance, std::string>> dated_acceptances() const;

  std::optional<judge::RunResult> run(const std::string& id) const;

  // Stores everything in one transaction. Existing rows are kept, except an unfinished state of
  // this run. If the ledger refuses, the run is saved in STATE_FOLDER/pending and RunError is
  // thrown. Readers see pending runs, and the next write moves them into the ledger.
  void add(const judge::RunResult& run, const std::vector<Acceptance>& acceptances = {});
  // A decision that was just made. It counts as new even if the same terms were accepted before.
  void add(const Acceptance& acceptance);
  // Moves pending runs into the ledger, and returns how many were new.
  std::size_t take_in_pending();

 private:
  // Null where nothing has been written yet.
  std::unique_ptr<Database> open_to_read() const;
  std::size_t write(const judge::RunResult* run, const std::vector<Acceptance>& acceptances);

  std::string folder_;
  std::string location_;
  Duration max_wait_;
};

}  // namespace squall::ledger
