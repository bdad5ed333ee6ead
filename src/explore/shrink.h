#pragma once

#include <functional>
#include <optional>

#include "explore/case.h"
#include "explore/observation.h"

namespace squall::explore {

// Tries the faults, and says what came of them.
using Attempt = std::function<Observation(const Faults&)>;

// The smallest faults that still fail with the same main cause: one fault of a pair, for the fewest
// calls, with the shortest delay. `seen` is the failure of `faults`.
Faults shrink(Faults faults, Observation seen, const Attempt& attempt);

}  // namespace squall::explore
