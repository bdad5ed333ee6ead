#pragma once

#include "judge/timeouts.h"
#include "report/markup.h"

namespace squall::report {

// The contradictions, the nested bars and the figures.
Markup timeout_section(const judge::TimeoutMap& map);

}  // namespace squall::report
