#pragma once

#include <optional>
#include <vector>

#include "judge/result.h"
#include "judge/verdict.h"

// From the rulings on an experiment's tasks to the result of the whole experiment.
namespace squall::judge {

struct JudgedTask {
  JudgedTask(const TaskFacts& of, Ruling ruled);

  const TaskFacts* facts;
  Ruling ruling;
  TaskResult result;               // without a timeline, which few tasks get
  std::optional<Timings> timings;  // set for each treated task that could be judged
};

using JudgedTasks = std::vector<const JudgedTask*>;

ExperimentResult overall_result(const history::Setup& setup, const Experiment& experiment,
                                const JudgedTasks& all,
                                const std::optional<Ruling>& control_failure);

}  // namespace squall::judge
