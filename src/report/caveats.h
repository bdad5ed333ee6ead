#pragma once

#include <string>
#include <vector>

#include "judge/result.h"

// What a reader needs to know before trusting a pass.
namespace squall::report {

struct Caveats {
  std::string place;                  // "staging", "production, canaries only"; empty if not known
  std::vector<std::string> warnings;  // ids of findings
  std::vector<std::string> unseen;
};

Caveats caveats_of(const judge::ExperimentResult& experiment);

// A few bare tasks from which caveats_of() learns as much as from all of the experiment's.
std::vector<judge::TaskResult> sample_tasks(const judge::ExperimentResult& experiment);

}  // namespace squall::report
