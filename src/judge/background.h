#pragma once

#include "judge/task_facts.h"

// The end of a task that a service or a worker does in the background, where no signal announces
// it. The tracker has compared the task's calls with the controls'.
namespace squall::judge {

// `otherwise` is the ending that the task has if its calls and its log say nothing.
Ending ending_in_silence(const TaskHistory& task, Ending otherwise);

// A task that went quiet with no word is not lost if its effects are all done, and may not be if
// calls that name no task were its own.
void weigh_silence(TaskFacts& facts);

}  // namespace squall::judge
