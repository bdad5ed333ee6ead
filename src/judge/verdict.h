#pragma once

#include <optional>

#include "judge/judgement.h"
#include "judge/task_facts.h"

namespace squall::judge {

// Why there is nothing to judge, if so: a gap, an undelivered message, a fault that never fired.
std::optional<Reason> unjudgeable(const TaskFacts& facts);

// What became of a task that can be judged.
Ruling rule_on(const TaskFacts& facts);

// Why a control is no baseline, if so. It may be late, but it must succeed.
std::optional<Reason> control_failure(const TaskFacts& facts);

// State left by an earlier trial may cause this, so it stands only if a second control succeeds.
inline bool needs_second_control(const Ruling& ruling) {
  return ruling.reason.why == Why::effect_missing || ruling.reason.why == Why::verify_failed;
}

inline Ruling inconclusive(Reason reason) { return {.reason = std::move(reason)}; }

inline Reason reason_for(const Timed<history::Gap>& gap) {
  return {.why = Why::gap, .subject = gap->reason, .quote = gap->advice};
}

}  // namespace squall::judge
