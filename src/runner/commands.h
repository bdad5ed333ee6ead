#pragma once

#include <list>
#include <optional>

#include "net/loop.h"
#include "process/exec_call.h"
#include "process/stand_in.h"
#include "tasks/tracker.h"

namespace squall::runner {

// Follows the programs that the agent starts in one trial, and carries out the faults on them.
class Commands {
 public:
  Commands(const plan::Dependency& dependency, net::Loop& loop, process::StandIns& stand_ins,
           std::shared_ptr<tasks::Tracker> tracker)
      : dependency_(dependency), loop_(loop), stand_ins_(stand_ins), tracker_(std::move(tracker)) {}

  void on_exec(process::HeldCall& call, const process::Exec& exec);

 private:
  struct Running {
    pid_t process = 0;
    std::string name;
    std::optional<tasks::CallHandle> handle;  // until it has ended
    Fd exit;
    std::optional<net::Readable> watch;
  };
  bool is_part_of_a_call(pid_t process, const std::string& name) const;
  static void on_exit(Running& running);

  const plan::Dependency& dependency_;
  net::Loop& loop_;
  process::StandIns& stand_ins_;
  std::shared_ptr<tasks::Tracker> tracker_;
  std::list<Running> running_;
};

}  // namespace squall::runner
