#include "runner/commands.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "process/proc.h"

namespace squall::runner {

// A shell that is told to run `git push` then starts git, which is no second call.
bool Commands::is_part_of_a_call(pid_t process, const std::string& name) const {
  for (; process > 1 && process != getpid(); process = process::parent_of_process(process))
    for (const auto& running : running_)
      if (running.process == process && running.name == name) return true;
  return false;
}

void Commands::on_exec(process::HeldCall& call, const process::Exec& exec) {
  using Break = faults::Action::Break;
  using Part = process::StandIns::Part;
  running_.remove_if([](const Running& one) { return !one.handle; });
  auto request = tracker_->local_command(dependency_, exec.arguments);
  if (!request) return;
  const auto name = request->path + " " + request->operation;
  if (is_part_of_a_call(call.thread(), name)) return;
  const auto begun = tracker_->begin(dependency_, std::move(*request));
  if (!begun) return;
  auto& running = running_.emplace_back();
  running.process = call.thread();
  running.name = name;
  running.handle.emplace(tracker_, begun->call, begun->action);
  running.exit = Fd(static_cast<int>(syscall(SYS_pidfd_open, call.thread(), 0)));
  running.watch.emplace(loop_, running.exit.get(), [&running] { on_exit(running); });
  const auto breaks = begun->action.breaks;
  if (breaks == Break::none) return;
  const auto part = breaks == Break::hang    ? Part::hangs
                    : breaks == Break::reset ? Part::dies
                                             : Part::fails;
  if (const auto obstacle = process::divert(call, stand_ins_.program_that(part)))
    tracker_->note("", history::Gap{"squall cannot fault a command here: " + *obstacle,
                                    "Run the experiment where that is allowed, or without the "
                                    "agent's sandbox."});
}

void Commands::on_exit(Running& running) {
  using Break = faults::Action::Break;
  using Outcome = tasks::CallEnd::Outcome;
  running.watch->stop();
  auto& handle = *running.handle;
  switch (handle.action.breaks) {
    case Break::hang: handle.ended({.outcome = Outcome::abandoned}); break;
    case Break::reset: handle.ended({.outcome = Outcome::error, .detail = "SIGKILL"}); break;
    case Break::refusal: handle.ended({.outcome = Outcome::error, .detail = "exit 1"}); break;
    default: handle.answered({}); handle.ended({.forwarded = true, .detail = "ended"});
  }
  running.handle.reset();
}

}  // namespace squall::runner
