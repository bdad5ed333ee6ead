#pragma once

#include "judge/result.h"
#include "report/labelled_lines.h"

namespace squall::report {

// The grid, the timeout map, the list of causes and what it all took.
void add_exploration(LabelledLines& sheet, const judge::RunResult& run);

}  // namespace squall::report
