#pragma once

#include <functional>

#include "history/event.h"
#include "relay/route.h"

namespace squall::runner {

// Answers for a model from its `replay` file, and adds to that file where it may. `trouble` hears
// of a request that was never recorded, and of a reply that could not be saved. Throws UsageError
// for a file that cannot be used.
relay::Replayer replayer_for(const plan::Plan& plan, const plan::Dependency& model,
                             std::function<void(const history::Gap&)> trouble);

}  // namespace squall::runner
