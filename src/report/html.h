#pragma once

#include <string>

#include "judge/result.h"

namespace squall::report {

// One file that needs no script and no network.
std::string html(const judge::RunResult& run);

}  // namespace squall::report
