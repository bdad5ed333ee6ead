#include "runner/file_writes.h"

#include <fmt/core.h>

#include <cerrno>

#include "infer/purpose.h"
#include "process/file_calls.h"

namespace squall::runner {

std::optional<history::Gap> guard_original(process::HeldCall& call,
                                           const process::Workspace& workspace,
                                           const Redactor& redactor) {
  if (!workspace.is_copy()) return std::nullopt;
  for (const auto& path : process::paths_changed_by(call)) {
    if (path == workspace.folder() || !process::is_within(path, workspace.folder())) continue;
    call.answer(EROFS);
    const auto name = path.substr(workspace.folder().size() + 1);
    if (infer::is_made_by_tools(name)) break;
    return history::Gap{
        fmt::format("the agent tried to change {} by its full path, which leads out of the trial's "
                    "copy of the workspace",
                    redactor.template_of(name)),
        "This machine allows no overlay. Have the agent name the file from its working folder, or "
        "allow user namespaces."};
  }
  return std::nullopt;
}

void follow_write(process::HeldCall& call, const process::Workspace& workspace,
                  const plan::Dependency& dependency,
                  const std::shared_ptr<tasks::Tracker>& tracker) {
  if (!call || process::file_call_of(call)->flags < 0) return;
  const auto& folder = workspace.path_in_trial();
  for (const auto& path : process::paths_changed_by(call)) {
    if (path == folder || !process::is_within(path, folder)) continue;
    auto request = tracker->local_write(dependency, path.substr(folder.size() + 1));
    const auto begun = request ? tracker->begin(dependency, std::move(*request)) : std::nullopt;
    if (!begun) continue;
    tasks::CallHandle handle(tracker, begun->call, begun->action);
    if (handle.action.forwards()) {
      handle.answered({});
      handle.ended({.forwarded = true, .detail = "opened"});
    } else {
      process::open_on_full_disk(call, path);
      handle.ended({.outcome = tasks::CallEnd::Outcome::error, .detail = "ENOSPC"});
    }
  }
}

}  // namespace squall::runner
