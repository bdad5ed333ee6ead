#pragma once

#include "judge/result.h"
#include "report/sheet.h"

namespace squall::report {

// The grid, the timeout map, the list of causes and what it all took.
void add_exploration(Sheet& sheet, const judge::RunResult& run);

}  // namespace squall::report
