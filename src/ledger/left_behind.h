#pragma once

#include <span>
#include <string>
#include <vector>

#include "ledger/cover.h"
#include "ledger/earlier_runs.h"

// Failures of an experiment that has since been changed, renamed or deleted. That of a committed
// experiment stands until it is retired; that of a draft is only remarked on.
namespace squall::ledger {

// Each is the latest of its kind, or null.
struct LeftBehind {
  const Outcome* open = nullptr;
  const Outcome* accepted = nullptr;
  const Outcome* retired = nullptr;
  Notes notes;  // why each open one stands, and the ways out
};

// `now` is the version that the earlier runs is of. With no fingerprint, the experiment has left
// the file.
LeftBehind left_behind(const EarlierRuns& earlier_runs, const Version& now,
                       const std::vector<Acceptance>& acceptances, Date today);

// The failures that `squall retire` gives up: those that a committed experiment has left behind, or
// where there are none, all the others that are not fixed or retired.
std::vector<const Outcome*> failures_to_retire(const EarlierRuns& earlier_runs,
                                               const std::vector<Acceptance>& acceptances);

}  // namespace squall::ledger
