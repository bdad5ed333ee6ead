#pragma once

#include "judge/result.h"
#include "report/page/experiment.h"

namespace squall::report {

// The body of a run's page.
Markup run_body(const judge::RunResult& run, SiteRuns site);

}  // namespace squall::report
