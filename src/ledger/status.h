#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ledger/acceptance.h"
#include "ledger/outcome.h"
#include "plan/plan.h"

// The rules of fix or accept, as pure functions of the earlier runs, the acceptances and the date.
namespace squall::ledger {

// An experiment's status today, given its runs and the acceptances as they are now.
struct ExperimentStatus {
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
  std::optional<judge::Acceptance>
      acceptance;  // for this fingerprint, even if lapsed or not needed
  bool lapsed = false;
  std::optional<Outcome> changed_while_open;  // a failure left behind by another version
  bool removed = false;                       // it has left the experiment file
  std::optional<Acceptance> retirement;       // of a removed one, which then has no status
  std::vector<std::string> notes;

  // The run that the status rests on, if there is one.
  const std::optional<Outcome>& deciding() const { return failing ? failing : last; }
};

struct ExperimentStatuses {
  // Those in the file, in its order; then removed ones with an open, accepted or retired failure.
  std::vector<ExperimentStatus> experiments;
  std::vector<std::string> notes;  // about the other removed experiments
};

// Turns the judge's status (open, inconclusive or passed) into the final one, using earlier runs
// and acceptances. `commit` is the commit that the result's run tested.
void settle(judge::ExperimentResult& result, const std::vector<Outcome>& outcomes,
            const std::vector<Acceptance>& acceptances, Date today, const std::string& commit = {});

ExperimentStatuses statuses(const plan::Plan& plan, const std::vector<Outcome>& outcomes,
                            const std::vector<Acceptance>& acceptances, Date today);

}  // namespace squall::ledger
