#pragma once

#include "judge/result.h"
#include "report/markup.h"

namespace squall::report {

// Backlog and task latency over time: the trial of the worst task against the control's.
Markup load_charts(const judge::ExperimentResult& experiment);

}  // namespace squall::report
