#pragma once

#include <functional>

#include "judge/task_facts.h"

// From the claims of a conversation's turns to the one claim that its verdict rests on.
namespace squall::judge {

// Settles the claim of each turn, and makes the task's `ending` of them. A task that is no
// conversation has just the one claim.
void settle_turns(TaskFacts& facts);

void learn_turns(const TaskFacts& control, Baseline& baseline);

// The index in `setup.turns` of the task's first turn. An aftermath task may leave out one.
std::size_t first_turn_of(const TaskFacts& facts);

// How often the task owes a write that a whole conversation owes `in_all` times. A corrupt payload
// is sent by itself, so it owes only what the controls' first turn did.
int owed_by(const TaskFacts& facts, int in_all,
            const std::function<bool(const CallRecord&)>& is_it);

}  // namespace squall::judge
