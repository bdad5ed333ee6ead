#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "history/file.h"
#include "judge/result.h"
#include "plan/plan.h"

namespace squall::lab {

struct Order {
  const plan::Experiment* experiment = nullptr;
  std::uint64_t seed = 0;
  int trials = 1;
};

struct Observer {
  // "calendar-down: treatment 2 of 4 (empty)"
  std::function<void(const std::string&)> progress;
  std::function<void(judge::ExperimentResult)> judged;
};

// Runs the experiments and writes their history. Returns why the history could not be written, if
// it could not. Throws RunError where the run cannot go on, and Interrupted.
std::optional<std::string> run(const plan::Plan& plan, const std::vector<Order>& orders,
                               history::Header header, const Observer& observer);

}  // namespace squall::lab
