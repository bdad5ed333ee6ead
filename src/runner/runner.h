#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "history/file.h"
#include "judge/judgement.h"
#include "plan/plan.h"

namespace squall::runner {

struct RunOptions {
  const plan::Experiment* experiment = nullptr;
  std::uint64_t seed = 0;
  int trials = 1;
  std::optional<int> enough_to_fail;  // with a failure in this many trials, the rest are left out
};

struct Observer {
  // "calendar-down: treatment 2 of 4 (empty)"
  std::function<void(const std::string&)> progress;
  std::function<void(judge::Judgement)> judged;
  // Between trials, once the experiment has failed: what it has come to so far.
  std::function<void(judge::Judgement)> failing;
};

// Runs the experiments and writes their history. Returns why the history could not be written, if
// it could not. Throws RunError where the run cannot go on, and Interrupted.
std::optional<std::string> run(const plan::Plan& plan, const std::vector<RunOptions>& experiments,
                               history::Header header, const Observer& observer);

}  // namespace squall::runner
