#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/acceptance.h"
#include "ledger/outcome.h"

// Everything here takes outcomes that put_in_order() has sorted, and holds pointers into them.
namespace squall::ledger {

// One version of an experiment's definition. Only a run of the same version can fix a failure.
struct Version {
  std::string_view experiment;
  std::string_view fingerprint;
  std::span<const std::string> variables;  // compared only if both sides have some

  bool is_of(const Outcome& outcome) const;
};

Version version_of(const Outcome& outcome);

// The last failure of each version of one experiment, unless it has been fixed.
class UnfixedFailures {
 public:
  void add(const Outcome& next);
  // Null if there is none.
  const Outcome* of(const Version& version) const;
  // The one that this run could fix; null if there is none.
  const Outcome* before(const Outcome& run) const;
  const std::vector<const Outcome*>& all() const { return failures_; }

 private:
  std::vector<const Outcome*> failures_;  // oldest first
};

// What earlier runs say of one version of an experiment.
struct EarlierRuns {
  std::vector<const Outcome*> runs;         // of this version, oldest first
  const Outcome* failing = nullptr;         // the last open or accepted run, unless it was fixed
  const Outcome* first_failing = nullptr;   // since the last fix
  std::vector<const Outcome*> left_behind;  // the unfixed failures of other versions
  const Outcome* abandoned = nullptr;       // the last of those, if nothing was fixed since
  bool judged_since_abandoned = false;

  const Outcome* last() const { return runs.empty() ? nullptr : runs.back(); }
  bool ever_judged() const;
  // These came after `failing`, which must be set, and did not clear it.
  std::vector<const Outcome*> passes_since_failing() const;
};

EarlierRuns earlier_runs_of(std::span<const Outcome> outcomes, const Version& version);

// Like earlier_runs_of, if the variables are not known. It uses those of the last run.
EarlierRuns latest_earlier_runs(std::span<const Outcome> outcomes, std::string_view experiment,
                                std::string_view fingerprint);

// The seed and trials that a pass needs to clear the unfixed failure. With no such failure, returns
// the acceptance's rerun, until a run in this ledger has met it. `acceptance` may be null. If
// `commit` is the one that failed, a pass may be luck, so more trials are needed.
std::optional<Rerun> rerun_of(const EarlierRuns& earlier_runs, const Acceptance* acceptance,
                              std::string_view commit = {});

// Whether the pass meets rerun_of(). Trials of earlier passes on the same clean commit count too.
bool clears(const Outcome& pass, const EarlierRuns& earlier_runs);

}  // namespace squall::ledger
