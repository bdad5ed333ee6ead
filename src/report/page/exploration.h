#pragma once

#include "judge/result.h"
#include "report/markup.h"

// The parts of a page that only an exploration has.
namespace squall::report {

// What it took, and what stopped it.
Markup account(const judge::RunResult& run);

// Call × fault, why cases were not run, and the warnings of those that passed.
Markup grid_section(const judge::RunResult& run);

}  // namespace squall::report
