#pragma once

#include <cstddef>

#include "judge/result.h"
#include "report/markup.h"

namespace squall::report {

// The verdict and what to do about it. `in_site` links to the pages of other runs.
Markup answer(const judge::ExperimentResult& experiment, bool in_site);

// Drawings, outcomes and the agent's output. What does not fit in `bytes` is left out, least
// telling first, and the page says so.
Markup evidence(const judge::ExperimentResult& experiment, std::size_t bytes);

// "run ID at commit HASH", as a link from any page in a folder of the site.
Markup link_to(const judge::RunLink& run, const std::string& experiment);

}  // namespace squall::report
