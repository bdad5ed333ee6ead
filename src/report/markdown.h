#pragma once

#include <string>

#include "judge/result.h"

namespace squall::report {

// A pull request comment: at most limits::markdown_bytes, with what needs action first.
std::string markdown(const judge::RunResult& run);

}  // namespace squall::report
