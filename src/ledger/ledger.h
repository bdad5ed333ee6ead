#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "judge/result.h"
#include "ledger/acceptance.h"
#include "ledger/database.h"
#include "ledger/outcome.h"
#include "plan/plan.h"

namespace squall::ledger {

// The SQLite file that serves where no other ledger is chosen.
std::string default_ledger(const std::string& state_folder);

// Every run and acceptance. Each call connects for itself, and only the first write makes the file
// or the tables. A ledger of a newer release, or a damaged one, gives UsageError.
class Ledger {
 public:
  // `location` is as for open_database(), or empty for the default.
  Ledger(std::string state_folder, std::string location, Duration patience = limits::ledger_wait);

  // All oldest first.
  std::vector<judge::RunResult> runs() const;
  std::vector<Outcome> outcomes() const;
  std::vector<Acceptance> acceptances() const;

  std::optional<judge::RunResult> run(const std::string& id) const;

  // Stores all of it or nothing; what is there already is left alone. A run that the ledger will
  // not take waits in STATE_FOLDER/pending, where readers see it and the next write takes it in;
  // that too throws RunError.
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
  Duration patience_;
};

// Where an experiment stands today, given its runs and the acceptances as they are now.
struct Standing {
  std::string name;
  std::string question;
  std::string fingerprint;
  std::optional<Status> status;  // unset: nothing is known of it as it is written now
  std::optional<Verdict> verdict;
  std::string since;               // UTC time: when it first failed, or else last ran
  std::optional<Outcome> last;     // the last run with this fingerprint
  std::optional<Outcome> failing;  // the last run whose failure still stands
  std::vector<Failure> failures;   // what is open or accepted
  std::optional<Rerun> rerun;
  std::optional<judge::Acceptance> acceptance;  // for this fingerprint, though lapsed or unneeded
  bool lapsed = false;
  std::optional<Outcome> changed_while_open;  // a failure left behind under another fingerprint
  std::vector<std::string> notes;
};

struct Standings {
  std::vector<Standing> experiments;  // in the file's order
  std::vector<std::string> notes;     // about experiments that have left the file
};

// Reads the ledger and the acceptance file beside the plan.
Standings standings(const plan::Plan& plan, const std::string& location, Date today);

}  // namespace squall::ledger
