#pragma once

#include <functional>
#include <list>
#include <memory>

#include "base/error.h"
#include "explore/case.h"
#include "explore/job.h"
#include "explore/observation.h"
#include "explore/reach.h"
#include "loader/load.h"
#include "runner/services.h"

namespace squall::explore {

// The exploration ends here, though nothing has gone wrong with squall. The message says why.
struct Stop : Error {
  explicit Stop(const std::string& why) : Error(ExitCode::ok, why) {}
};

// A case that has run.
struct CaseRun {
  Case made;
  history::Setup setup;
  Trace trace;
  Observation seen;
  std::string advice;
  bool control_failed = false;
  bool alone = true;  // no other trial ran meanwhile
  Duration cost{};
  int for_suspect = 0;  // the failure that it is to shrink or confirm, if any
};

struct Tally {
  int trials = 0;
  int writes = 0;
  judge::Timings timings;
};

// Keeps the file's services up, and runs cases within the budget. All that waits throws Stop when
// the budget is spent, Interrupted, and RunError.
class WorkerPool {
 public:
  // `tick` is called a few times a second with what is running.
  WorkerPool(const loader::Setting& setting, Redactor& redactor, std::uint64_t seed,
             Duration budget, std::function<void(const std::string&)> tick);
  ~WorkerPool() { cancel_all(); }

  // A case with no faults is a control. `control` must outlive the call only.
  void start(const Case& one, const Trace* control, std::string doing, int for_suspect = 0);
  std::size_t busy() const { return running_.size(); }
  // Waits for the next case to finish.
  CaseRun await();
  CaseRun run(const Case& one, const Trace* control, std::string doing);
  void cancel_all();

  // Whether this machine, and the services that are running, allow it.
  bool can_give(Isolation isolation) const;
  // For the trials that start from now on.
  Isolation isolation = Isolation::none;

  void limit_writes(int most) { most_writes_ = most; }
  // Time spent waiting for the user's answer does not count against the budget.
  void extend_budget(Duration time) { began_ += time; }
  Duration elapsed() const { return monotonic_now() - began_; }
  Duration time_left() const { return budget_ - elapsed(); }
  const Tally& tally() const { return tally_; }

 private:
  // What one job after another uses.
  struct Lane {
    std::optional<process::Workspace> workspace;
    std::optional<process::Namespace> network;
    std::optional<runner::Services> services;  // in that network
  };
  struct Running {
    CaseRun tried;
    std::string doing;
    int borrowed_controls = 0;
    Duration began{};
    Lane* lane = nullptr;
    std::unique_ptr<Job> job;
  };
  void check_budget() const;
  Lane& free_lane();
  CaseRun finish(Running& running);

  const loader::Setting& setting_;
  Redactor& redactor_;
  std::uint64_t seed_;
  Duration budget_;
  std::function<void(const std::string&)> tick_;
  Duration began_ = monotonic_now();
  std::optional<int> most_writes_;
  Tally tally_;
  runner::Waiter waiter_;
  runner::Services services_;
  std::list<Lane> lanes_;
  std::list<Running> running_;
};

}  // namespace squall::explore
