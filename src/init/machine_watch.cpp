#include "init/machine_watch.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "infer/purpose.h"
#include "process/proc.h"
#include "runner/file_writes.h"

namespace squall::init {

bool has_been_written(const process::Workspace& workspace) {
  return workspace.has_changed([](std::string_view path) { return contains(path, "__pycache__"); });
}

MachineWatch::MachineWatch(const plan::Plan& plan, net::Loop& loop, ObservingProxy& proxy,
                           Observation& observation, const InitOptions& options,
                           const Redactor& redactor)
    : observation_(observation),
      redactor_(redactor),
      servers_(plan, loop, proxy.ports().proxy(), stand_ins_),
      system_calls_(loop) {
  try {
    if (options.workspace) workspace_.emplace(plan.folder).reset();
  } catch (const RunError& error) {
    throw RunError("{}.\nTo let the agent write in the folder itself, add --no-workspace.",
                   error.what());
  }
  if (workspace_ && workspace_->is_copy()) {
    system_calls_.all_file_changes = true;
    system_calls_.on_file = [this](process::HeldCall& call) {
      if (const auto gap = runner::guard_original(call, *workspace_, redactor_))
        observation_.problem = gap->reason + ". " + gap->advice + " Or add --no-workspace";
    };
  }
  if (!observation.captured) return;
  system_calls_.on_socket = [&proxy](process::HeldCall& call) { proxy.answer(call); };
  system_calls_.on_exec = std::bind_front(&MachineWatch::on_exec, this);
  servers_.on_unknown = [this, &proxy](const process::Exec& exec) {
    auto command = exec.arguments;
    for (auto& word : command)
      if (workspace_) word = replace_all(word, workspace_->path_in_trial(), workspace_->folder());
    return proxy.watch_server(std::move(command));
  };
  servers_.on_missed = [this](const std::string& why) {
    if (const auto text = "Any stdio server: " + why + ".";
        std::ranges::count(observation_.remarks, text) == 0)
      observation_.remarks.push_back(text);
  };
}

void MachineWatch::on_exec(process::HeldCall& call) {
  if (process::is_the_agent_or_a_stand_in(call)) return;
  const auto exec = process::exec_of(call);
  if (!exec) return;
  ++observation_.programs;
  servers_.on_exec(call, *exec);
}

void MachineWatch::apply_to_agent(process::Spec& spec) {
  apply_to_helper(spec);
  system_calls_.apply_to(spec);
}

void MachineWatch::apply_to_helper(process::Spec& spec) const {
  if (workspace_) workspace_->apply_to(spec);
}

void MachineWatch::conclude() {
  if (!workspace_) return;
  observation_.needs_workspace = has_been_written(*workspace_);
  for (const auto& path : workspace_->changed_files(infer::is_bookkeeping_file))
    if (observation_.files.size() < limits::changed_files)
      observation_.files.push_back(redactor_.template_of(path));
}

}  // namespace squall::init
