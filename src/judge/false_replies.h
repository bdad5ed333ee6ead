#pragma once

#include <optional>

#include "judge/ruling.h"
#include "judge/task_facts.h"

// What a reply that squall made up can prove about the agent.
namespace squall::judge {

// Why the task's failure may not be the agent's doing, if so.
std::optional<Reason> unfair_failure(const TaskFacts& facts);

}  // namespace squall::judge
