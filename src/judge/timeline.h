#pragma once

#include "judge/result.h"
#include "judge/task_facts.h"

namespace squall::judge {

// Fills in the task's marks, story, fault window and output.
void draw(const TaskFacts& facts, TaskResult& result);

}  // namespace squall::judge
