#pragma once

#include <deque>
#include <optional>
#include <string>

#include "judge/result.h"
#include "judge/task_facts.h"

// Whether the agent can still do a task once the fault is lifted.
namespace squall::judge {

// A treatment's trial, beside what shows how the agent does a second task when nothing is wrong.
struct Aftermath {
  Aftermath(const std::deque<TaskFacts>& trial, const TaskFacts* control_aftermath);

  const TaskFacts* treated = nullptr;  // the trial's last treated task
  const TaskFacts* last = nullptr;     // its last aftermath task, if it has had one
  int attempts = 0;                    // how many it has had
  const TaskFacts* control = nullptr;  // the control's; an older history has none

  // Whether the controls have shown that a second task works.
  bool is_checkable() const;
  // Whether a task went worse than the control's aftermath task did.
  bool went_worse(const TaskFacts& task) const;
  bool failed() const { return last != nullptr && went_worse(*last); }
  // Whether to send an aftermath task: the first, or one more in case the agent needs time.
  bool wants_task() const;
};

// A trial's last aftermath task, or null.
const TaskFacts* last_aftermath(const std::deque<TaskFacts>& trial);

// What became of the last aftermath task: "did not succeed (reply 502), in 5 attempts".
std::string fate_of(const Aftermath& aftermath);

// Says so where the control's aftermath task shows that the agent cannot do its task twice.
std::optional<std::string> note_on(const TaskFacts& control_aftermath);

bool did_lasting_damage(const ExperimentResult& result);

}  // namespace squall::judge
