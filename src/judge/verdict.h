#pragma once

#include <optional>
#include <string>

#include "judge/task_facts.h"
#include "plan/verdict.h"

namespace squall::judge {

struct Ruling {
  plan::Verdict verdict = plan::Verdict::inconclusive;
  std::string reason;  // a clause: no capital, no full stop
  std::string advice;
  bool state_may_explain = false;  // so the control runs once more before it stands
};

// Why there is nothing to judge, if so: a gap, an undelivered message, a fault that never fired.
std::optional<Ruling> unjudgeable(const TaskFacts& facts);

// What became of a task that can be judged.
Ruling rule_on(const TaskFacts& facts);

// Why a control is no baseline, if so. It may be late, but it must succeed.
std::optional<Ruling> control_failure(const TaskFacts& facts);
// The same, as the ruling on the tasks that needed this control.
std::optional<Ruling> failed_control(const TaskFacts& facts);

}  // namespace squall::judge
