#pragma once

#include "judge/case.h"
#include "judge/result.h"

namespace squall::judge {

// Fills in the task's marks, story, fault window and output.
void draw(const Case& c, TaskResult& result);

}  // namespace squall::judge
