#pragma once

#include <string>
#include <vector>

#include "judge/result.h"

namespace squall::report {

struct Remark {
  std::string label;
  std::string text;
};

// What an experiment's traffic showed beside the verdict: tokens spent, and calls not understood.
std::vector<Remark> remarks(const judge::ExperimentResult& experiment);

}  // namespace squall::report
