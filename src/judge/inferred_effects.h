#pragma once

#include <optional>

#include "judge/ruling.h"
#include "judge/task_facts.h"

// Holds a task's writes against the controls'. What the evidence shows to be an effect is counted
// as a declared one would be; any other difference can only raise a doubt.
namespace squall::judge {

// As a duplicate, by its queue, or after a restart.
bool was_given_again(const TaskHistory& task);

// Adds a count for each write of the controls that is known to change something, unless the file
// declares `effects`.
void add_learned_effects(TaskFacts& facts);
// The same for the files of its workspace.
void add_file_effects(TaskFacts& facts);

// A difference that accuses nobody, but that a pass would have to explain.
std::optional<Reason> doubt_about_writes(const TaskFacts& facts);

// A write that names no task, and was done more often than all the treated tasks would do it.
std::optional<Reason> unattributed_repeat(const Trial& trial, const LearnedWrites& learned);

// Whether further controls could change what the task's writes are taken to mean.
bool depends_on_controls(const TaskFacts& facts);

}  // namespace squall::judge
