#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/result.h"
#include "ledger/ledger.h"
#include "ledger/status.h"
#include "plan/plan.h"

namespace squall::ledger {

// All that a driver of experiments needs of the ledger and the acceptances. It looks at both
// afresh for each experiment, so a gateway can keep one for months. For one thread at a time.
class Record {
 public:
  // Open it before anything runs: a bad acceptance file or a newer ledger throws UsageError.
  // Writes nothing. `location` is as for Ledger.
  Record(const plan::Plan& plan, const std::string& location,
         std::function<Date()> today = utc_today, Duration patience = limits::ledger_wait);

  // For an open or accepted experiment: the seed that failed, and the trials for each variant,
  // which are more than the experiment's own where the failure was intermittent.
  std::optional<Rerun> rerun(const plan::Experiment& experiment);

  // Turns the judge's status into the final one, and fills in `acceptance`, `fixes` and `notes`.
  // `seed` and `trials` must be those that really ran. Does not throw.
  void settle(judge::ExperimentResult& result);

  // Throws RunError, so print the verdicts first.
  void store(const judge::RunResult& run);

  // In place of settle() for a history that is judged again: gives it the statuses, author and
  // commit of its stored run. Where that is missing or was judged otherwise, today's acceptances
  // alone apply.
  void recall(judge::RunResult& run);

 private:
  // Returns a note for each file that could not be read.
  std::vector<std::string> refresh();

  std::string folder_;
  Ledger ledger_;
  Ledger hasty_;  // the same, for reads that can do without it
  std::function<Date()> today_;
  std::vector<Outcome> outcomes_;
  std::vector<Acceptance> acceptances_;
};

// Reads the ledger and the acceptance file beside the plan.
Standings standings(const plan::Plan& plan, const std::string& location, Date today);

}  // namespace squall::ledger
