#pragma once

#include "judge/task_facts.h"

namespace squall::judge {

// A write that went through, though the answer states that it did not. Null if there is none, or if
// the answer may mean some other work, which really was not done.
const CallRecord* denied_write(const TaskFacts& facts);

}  // namespace squall::judge
