#pragma once

#include <string>

#include "judge/result.h"

namespace squall::report {

// One test case an experiment: open is a failure, inconclusive an error, accepted is skipped.
std::string junit(const judge::RunResult& run);

}  // namespace squall::report
