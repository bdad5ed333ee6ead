#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "judge/result.h"
#include "ledger/acceptance.h"
#include "ledger/database.h"
#include "ledger/outcome.h"

namespace squall::ledger {

// The SQLite file that serves where no other ledger is chosen.
std::string default_ledger(const std::string& state_folder);

// Every run and acceptance. Each call connects for itself, and only the first write makes the file
// or the tables. A ledger of a newer release, or a damaged one, gives UsageError.
class Ledger {
 public:
  // `location` is as for open_database(), or empty for the default.
  Ledger(std::string state_folder, std::string location, Duration max_wait = limits::ledger_wait);

  // All oldest first: outcomes as put_in_order() leaves them, and runs likewise, with the fixes
  // that it finds. Runs come one by one, as together they may not fit in memory.
  void each_run(const std::function<void(judge::RunResult)>& take) const;
  std::vector<Outcome> outcomes() const;
  std::vector<Acceptance> acceptances() const;

  std::optional<judge::RunResult> run(const std::string& id) const;

  // Stores all of it or nothing; what is there already is left alone, unless it is an unfinished
  // state of this run. A run that the ledger will not take waits in STATE_FOLDER/pending, where
  // readers see it and the next write takes it in; that too throws RunError.
  void add(const judge::RunResult& run, const std::vector<Acceptance>& acceptances = {});
  void add(const Acceptance& acceptance);
  // Returns how many of the waiting runs were new to it.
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
