#pragma once

#include <optional>

#include "init/observing_proxy.h"
#include "process/workspace.h"
#include "runner/stdio_servers.h"
#include "runner/system_calls.h"

namespace squall::init {

// Whether the agent has changed anything there but Python's bytecode.
bool has_been_written(const process::Workspace& workspace);

// Sees what the agent does on its own machine: the programs and stdio servers that it starts, and
// the files that it writes. The user's folder stays as it is.
class MachineWatch {
 public:
  // Throws RunError.
  MachineWatch(const plan::Plan& plan, net::Loop& loop, ObservingProxy& proxy,
               Observation& observation, const InitOptions& options, const Redactor& redactor);

  void apply_to_agent(process::Spec& spec);
  void apply_to_helper(process::Spec& spec) const;
  // Adds what is known only at the end.
  void conclude();

 private:
  void on_exec(process::HeldCall& call);

  Observation& observation_;
  const Redactor& redactor_;
  std::optional<process::Workspace> workspace_;
  process::StandIns stand_ins_;
  runner::StdioServers servers_;
  runner::SystemCalls system_calls_;
};

}  // namespace squall::init
