#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/limits.h"
#include "judge/result.h"
#include "ledger/acceptance.h"
#include "ledger/outcome.h"
#include "plan/plan.h"

namespace squall::ledger {

// Another process held the ledger for longer than the caller would wait.
struct Locked : RunError {
  using RunError::RunError;
};

// Every run and acceptance, in FOLDER/ledger.db. Each call opens the file for itself, and only
// the first write makes it. A ledger of a newer release, or a damaged one, gives UsageError.
class Ledger {
 public:
  explicit Ledger(std::string state_folder, Duration patience = limits::ledger_wait);

  // All oldest first.
  std::vector<judge::RunResult> runs() const;
  std::vector<Outcome> outcomes() const;
  std::vector<Acceptance> acceptances() const;

  std::optional<judge::RunResult> run(const std::string& id) const;

  // Stores all of it or nothing; what is there already is left alone. A run that the ledger will
  // not take waits in FOLDER/pending, where readers see it and the next write takes it in; that
  // too throws RunError.
  void add(const judge::RunResult& run, const std::vector<Acceptance>& acceptances = {});
  void add(const Acceptance& acceptance);

 private:
  std::string folder_;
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
Standings standings(const plan::Plan& plan, Date today);

}  // namespace squall::ledger
