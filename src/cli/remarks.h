#pragma once

#include "plan/plan.h"

namespace squall::cli {

// Tells standard error what looks like a slip in a valid file.
void remark_on(const plan::Plan& plan);

}  // namespace squall::cli
