#pragma once

#include <functional>
#include <string>

#include "base/redact.h"
#include "history/event.h"
#include "infer/output_tail.h"
#include "net/loop.h"
#include "plan/plan.h"
#include "process/output.h"

namespace squall::judge {
struct VerifyRequest;
}

namespace squall::runner {

// The command as it is run for a task: `{{task}}` filled in, and SQUALL_TASK set.
process::Spec spec_for(const plan::Plan& plan, const plan::Command& command, const plan::Pairs& env,
                       const std::string& task = "");

// A child process whose output and exit arrive through the loop. Destroying it kills all of it.
class RunningProcess {
 public:
  using Exited = std::function<void(const process::Status&)>;
  RunningProcess(net::Loop& loop, const process::Spec& spec, process::OutputReader::Sink sink = {},
                 Exited exited = {});

  void read_output();
  pid_t keeper() const { return child_.keeper(); }
  void stop(Duration grace) { child_.stop(grace); }
  // Set once the exit has been reported.
  const std::optional<process::Status>& status() const { return status_; }
  // "exited with status 1: no such table", for a process that was given no sink.
  std::string outcome(const Redactor& redactor) const;

 private:
  void on_status();

  process::Child child_;
  infer::OutputTail tail_;
  process::OutputReader reader_;
  Exited exited_;
  std::optional<process::Status> status_;
  net::Readable output_;
  net::Readable errors_;
  net::Readable status_pipe_;
};

// `task.verify` as it is run for that task.
process::Spec verify_spec(const plan::Plan& plan, const plan::Command& verify,
                          const judge::VerifyRequest& request);
// What `task.verify` says, from how it ended.
history::Verify verification(const std::optional<process::Status>& status,
                             const std::string& outcome);

// Whether something accepts connections there.
bool accepts(const Address& address);

}  // namespace squall::runner
