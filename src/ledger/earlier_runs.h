#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/acceptance.h"
#include "ledger/outcome.h"

// All of these take outcomes as put_in_order() leaves them, and point into them.
namespace squall::ledger {

// One way of writing an experiment. Only a run of the same version can fix a failure.
struct Version {
  std::string_view experiment;
  std::string_view fingerprint;
  std::span<const std::string> variables;  // where either side has none, any will do

  bool is_of(const Outcome& outcome) const;
};

Version version_of(const Outcome& outcome);

// The last failure of each version of one experiment, unless it has been fixed.
class UnfixedFailures {
 public:
  void add(const Outcome& next);
  // Null if there is none.
  const Outcome* of(const Version& version) const;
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

// The same where variables are not known: they are taken to be those of the last run.
EarlierRuns latest_earlier_runs(std::span<const Outcome> outcomes, std::string_view experiment,
                                std::string_view fingerprint);

// What replays the earlier runs's failure. Where there is none, what replays the acceptance's,
// until a run here has done so. `acceptance` may be null. On the very commit that failed, a pass
// may be luck, so it takes more trials there.
std::optional<Rerun> rerun_of(const EarlierRuns& earlier_runs, const Acceptance* acceptance,
                              std::string_view commit = {});

// Whether the pass is such a replay. Earlier passes on its clean commit add their trials to it.
bool clears(const Outcome& pass, const EarlierRuns& earlier_runs);

}  // namespace squall::ledger
