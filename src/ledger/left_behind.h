#pragma once

#include <vector>

#include "ledger/acceptance.h"
#include "ledger/earlier_runs.h"

// Failures of an experiment that has since been changed, renamed or deleted. If the experiment was
// committed, its failure stays open until it is retired. A draft's failure only gets a note.
namespace squall::ledger {

// Each is the latest of its kind, or null.
struct LeftBehind {
  const Outcome* open = nullptr;
  const Outcome* accepted = nullptr;
  const Outcome* retired = nullptr;
  Notes notes;  // why each is still open, and how to close it
};

// `now` is the version that `earlier_runs` was made for. An empty fingerprint means that the
// experiment is no longer in the file.
LeftBehind left_behind(const EarlierRuns& earlier_runs, const Version& now,
                       const std::vector<Acceptance>& acceptances, Date today);

// The failures that `squall retire` covers: the unretired ones of other versions, and if none of
// those was committed, the current version's too.
std::vector<const Outcome*> failures_to_retire(const EarlierRuns& earlier_runs,
                                               const std::vector<Acceptance>& acceptances);

}  // namespace squall::ledger
