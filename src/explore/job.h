#pragma once

#include <sys/types.h>

#include <optional>

#include "base/fd.h"
#include "base/redact.h"
#include "history/log.h"
#include "history/setup.h"
#include "plan/plan.h"
#include "process/workspace.h"
#include "tasks/agent_profile.h"

namespace squall::explore {

// What a job saw.
struct Trace {
  history::Events events;  // one whole experiment
  tasks::AgentProfile profile;

  int trials() const;
  // Adds the other's trials after this one's.
  void append(const Trace& other);
};

struct JobSpec {
  plan::Experiment experiment;  // with no fault, only a control is run
  history::Setup setup;
  // Earlier controls, to stand in for this one's. Then there is just one trial; without it the
  // experiment runs as under `squall run`.
  const Trace* control = nullptr;
  process::Workspace* workspace = nullptr;      // that no other job has meanwhile
  const process::Namespace* network = nullptr;  // likewise, with its own services
  bool awaits_late_retries = false;             // even if the experiment is a first try
  bool moves_port = false;  // the agent's service listens at a free port, through capture
};

// One case, running in a fork of squall, with a proxy of its own. It starts no service. The
// caller must have no other thread.
class Job {
 public:
  Job(const plan::Plan& plan, Redactor& redactor, const JobSpec& spec);
  // Waits until the job has cleared away what it started.
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  bool done();
  void cancel();
  // Once it is done. Throws RunError for a job that could not run.
  Trace trace() const;

 private:
  Fd report_;
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool cancelled_ = false;
};

}  // namespace squall::explore
