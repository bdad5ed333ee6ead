#pragma once

#include <string>
#include <vector>

#include "history/log.h"
#include "history/setup.h"
#include "judge/result.h"

// Pure functions of one experiment's events.
namespace squall::judge {

ExperimentResult judge(const history::Setup& setup, const history::Events& events);

// What the driver must still do before the trials so far can be judged.
struct Wanted {
  bool control_failed = false;
  std::vector<std::string> verify;  // tasks of the last trial
  bool recheck = false;
  bool probe = false;
};
Wanted wanted(const history::Setup& setup, const history::Events& events);

// Judges a saved history. Throws UsageError for a file that is not one.
RunResult judge_file(const std::string& path);

}  // namespace squall::judge
