#pragma once

#include <optional>

#include "history/log.h"
#include "history/setup.h"

namespace squall::history {

// Matches an edited file's `effects`, `fallback` and signals against one experiment's events, and
// changes `setup` and `events` as if the run had declared those. A pattern that the run also had
// keeps its matches, which were made before anything was redacted.
// If the history cannot answer a pattern, this says why, and the events must not be judged.
std::optional<Gap> rematch(const plan::Task& edited, const Redactor& redactor, Setup& setup,
                           Events& events);

}  // namespace squall::history
