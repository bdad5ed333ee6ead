#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/redact.h"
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

// A fresh id, which sorts by time: "20261225-031638-3fa9c2".
std::string new_run_id();
// Short enough to type.
std::uint64_t new_seed();
std::string history_path(const plan::Plan& plan, const std::string& run);

// A history that cannot be written says why in failure().
history::Writer open_history(const plan::Plan& plan, const history::Header& header);

// Teaches it the file's secrets and the environment's.
void know_secrets(const plan::Plan& plan, Redactor& redactor);

// Runs the experiments and writes their history. Returns why the history could not be written, if
// it could not. Throws RunError where the run cannot go on, and Interrupted.
std::optional<std::string> run(const plan::Plan& plan, const std::vector<Order>& orders,
                               history::Header header, const Observer& observer);

}  // namespace squall::lab
