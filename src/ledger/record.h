#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/result.h"
#include "ledger/checkout.h"
#include "ledger/ledger.h"
#include "ledger/status.h"
#include "plan/plan.h"

namespace squall::ledger {

// The ledger and the acceptance file, as `run` and the gateway use them. Both are read again for
// each experiment. For one thread at a time.
class Record {
 public:
  // Open it before anything runs: a bad acceptance file or a newer ledger throws UsageError.
  // Writes nothing. `location` is as for Ledger.
  Record(plan::Plan plan, const std::string& location, std::function<Date()> today = utc_today,
         Duration max_wait = limits::ledger_wait);
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;

  // For an open or accepted experiment: the seed that failed, and the trials for each variant,
  // which are more than the experiment's own where the failure was intermittent, or where `commit`
  // is the one that failed.
  std::optional<Rerun> rerun(const plan::Experiment& experiment, const std::string& commit = {});

  // The open failures of experiments that have left the file.
  std::vector<judge::RemovedFailure> removed_failures() const;

  // Turns the judge's status into the final one, and fills in what comes from the record. `seed`
  // and `trials` must be those that really ran. Does not throw.
  void settle(judge::ExperimentResult& result, const judge::RunResult& run);

  // Throws RunError, so print the verdicts first.
  void store(const judge::RunResult& run);
  // Stores what a run has found so far, in case squall is killed. It waits only briefly for the
  // ledger, and ignores errors, which store() reports later.
  void checkpoint(judge::RunResult run);

  // In place of settle() for a history that is judged again: gives it the statuses, author and
  // commit of its stored run. Where that is missing or was judged otherwise, today's acceptances
  // alone apply.
  void recall(judge::RunResult& run);

 private:
  // Returns a note for each file that could not be read.
  std::vector<std::string> refresh();
  void read_outcomes(const Ledger& ledger);
  void add_to(Ledger& ledger, judge::RunResult run) const;

  plan::Plan plan_;
  Checkout checkout_{plan_};
  Ledger ledger_;
  Ledger short_wait_ledger_;  // for reads and writes that may be skipped
  std::function<Date()> today_;
  std::vector<Outcome> outcomes_;
  std::vector<Acceptance> acceptances_;
};

// The ledger's outcomes, after Checkout::review for this experiment file.
std::vector<Outcome> outcomes_for(const plan::Plan& plan, const std::string& location);

// Reads the ledger and the acceptance file beside the plan.
ExperimentStatuses statuses(const plan::Plan& plan, const std::string& location, Date today);

}  // namespace squall::ledger
