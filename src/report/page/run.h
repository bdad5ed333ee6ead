#pragma once

#include "judge/result.h"
#include "report/markup.h"

namespace squall::report {

// The body of a run's page. `in_site` links to the site's other pages.
Markup run_body(const judge::RunResult& run, bool in_site);

}  // namespace squall::report
