#pragma once

#include <map>
#include <string>

#include "judge/task_facts.h"

// Whether the agent has another dependency that does the work of one that is down. A trial in which
// that one answers with a plain error shows it.
namespace squall::judge {

// The call that stands in for each dependency, by that dependency's name.
using Fallbacks = std::map<std::string, const CallRecord*>;

// The call whose failure made the task give up, if another dependency could safely have made it.
const CallRecord* unavailable_call(const TaskFacts& facts);

// Whether the task left that dependency alone, and no fault was in its way.
bool is_healthy_and_idle(const TaskFacts& facts, const std::string& dependency);

// The dependency that must fail with a plain error to show if this task missed a fallback, or "".
std::string dependency_to_probe(const TaskFacts& facts);

// Whether another model answered after this call to a model had failed.
bool answered_by_backup(const TaskHistory& task, const CallRecord& failed);

// From the task of such a trial.
void learn_fallbacks(const TaskFacts& probed, Fallbacks& fallbacks);

}  // namespace squall::judge
