#pragma once

#include <cstddef>
#include <set>
#include <string>

#include "judge/result.h"
#include "report/markup.h"

namespace squall::report {

// The ids of the runs that have a page beside this one; null for a page that stands alone.
using SiteRuns = const std::set<std::string>*;

// The verdict and what to do about it.
Markup answer(const judge::ExperimentResult& experiment, SiteRuns site);

// Drawings, outcomes and the agent's output. What does not fit in `bytes` is left out, least
// telling first, and the page says so.
Markup evidence(const judge::ExperimentResult& experiment, std::size_t bytes);

// "run ID at commit HASH", as a link where the site has that run.
Markup link_to(const judge::RunLink& run, const std::string& experiment, SiteRuns site);

}  // namespace squall::report
