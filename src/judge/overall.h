#pragma once

#include <optional>
#include <vector>

#include "judge/judgement.h"
#include "judge/task_facts.h"

// From the rulings on an experiment's tasks to the result of the whole experiment.
namespace squall::judge {

struct JudgedTask {
  JudgedTask(const TaskFacts& of, Ruling ruling);

  const TaskFacts& facts;
  Reason reason;
  TaskResult result;               // without a timeline, which few tasks get
  std::optional<Timings> timings;  // set for each treated task that could be judged
};
using JudgedTasks = std::vector<const JudgedTask*>;

Judgement judge_overall(const history::Setup& setup, const Experiment& experiment,
                        const JudgedTasks& all, const std::optional<Reason>& control_failure);

// Fills in the task's timeline and output.
void draw(const TaskFacts& facts, TaskResult& result);

// The control group beside the treatment group.
Comparison compare(const std::vector<TaskResult>& tasks);

}  // namespace squall::judge
