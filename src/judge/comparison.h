#pragma once

#include <vector>

#include "judge/result.h"

namespace squall::judge {

Comparison compare(const std::vector<TaskResult>& tasks);

}  // namespace squall::judge
