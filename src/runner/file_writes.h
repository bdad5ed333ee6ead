#pragma once

#include <memory>
#include <optional>
#include <string>

#include "process/held_call.h"
#include "process/workspace.h"
#include "tasks/tracker.h"

// What is done as the agent is about to change a file.
namespace squall::runner {

// Where the workspace is a copy, the user's own folder must stay as it is. Refuses a call that
// would change it, and returns the gap that this leaves in the trial, if the file may matter.
std::optional<history::Gap> guard_original(process::HeldCall& call,
                                           const process::Workspace& workspace,
                                           const Redactor& redactor);

// Reports a file that is opened in the workspace as a call, and carries out a fault on it.
void follow_write(process::HeldCall& call, const process::Workspace& workspace,
                  const plan::Dependency& dependency,
                  const std::shared_ptr<tasks::Tracker>& tracker);

}  // namespace squall::runner
