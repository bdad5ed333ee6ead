#pragma once

#include <utility>
#include <vector>

#include "judge/result.h"

namespace squall::judge {

// The 95% Wilson score interval of a proportion.
std::pair<double, double> wilson(int hits, int total);

Comparison compare(const std::vector<TaskResult>& tasks);

}  // namespace squall::judge
