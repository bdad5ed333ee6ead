#pragma once

#include <optional>

#include "judge/ruling.h"
#include "judge/task_facts.h"

// An exit status of 0 may come with "sorry, I could not book it". These weigh what the answer was
// read to say against what the task was seen to do.
namespace squall::judge {

// Takes the claim from the answer where no signal decides it, and leaves it unclear where neither
// the answer nor the evidence does.
void settle_claim(TaskFacts& facts);

// Notes how the answer of a control that succeeded was read.
void learn_reading(const TaskFacts& control, Baseline& baseline);

// Why the answer of a task with an unclear claim did not decide it, if it was read at all.
std::optional<Reason> why_unread(const TaskFacts& facts);

// Whether a fault made a call fail, and no later attempt at that call succeeded.
bool faulted_call_never_succeeded(const TaskHistory& task);

// The last attempt at each call that a fault made fail, and that never succeeded afterwards.
std::vector<const CallRecord*> calls_left_failed(const TaskHistory& task);

}  // namespace squall::judge
