#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/acceptance.h"
#include "ledger/outcome.h"

namespace squall::ledger {

// What earlier runs say of one experiment as it is written now. Points into the outcomes.
struct Trail {
  std::vector<const Outcome*> runs;        // with this fingerprint, oldest first
  const Outcome* failing = nullptr;        // the last open or accepted run, unless it was fixed
  const Outcome* first_failing = nullptr;  // since the last fix
  const Outcome* abandoned = nullptr;      // failing under another fingerprint, with no fix since
  bool judged_since_abandoned = false;

  const Outcome* last() const { return runs.empty() ? nullptr : runs.back(); }
  bool ever_judged() const;
};

Trail trail_of(const std::vector<Outcome>& outcomes, std::string_view experiment,
               std::string_view fingerprint);

// What replays the trail's failure. Where there is none, what replays the acceptance's, until a
// run here has done so. `acceptance` may be null.
std::optional<Rerun> rerun_of(const Trail& trail, const Acceptance* acceptance);

}  // namespace squall::ledger
