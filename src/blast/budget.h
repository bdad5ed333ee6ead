#pragma once

#include <optional>
#include <string>

#include "base/time.h"
#include "blast/cohort.h"
#include "plan/plan.h"

namespace squall::blast {

struct Stop {
  std::string reason;
  bool abort = false;    // something went wrong, as opposed to the experiment running its course
  bool ordered = false;  // by `halt`, or by shutting the gateway down
};

// How long to keep watching untreated traffic before an experiment may end. Harm can appear some
// time after the fault, and a round of canaries may take only a moment.
struct Aftermath {
  Duration watch_for{};  // after the last task
  std::string doubt;     // a suspected problem, with too few requests to abort yet
};

// How many tasks may still be taken in, and whether the experiment must stop. Times count from
// arming. It does no locking.
class Budget {
 public:
  explicit Budget(const plan::BlastRadius& radius) : radius_(radius) {}

  // The control has as many places as the treatment.
  int room(Cohort cohort, Duration now);
  bool has_room(Cohort cohort, Duration now) { return room(cohort, now) > 0; }
  // Takes a place for one task, if there is one.
  bool admit(Cohort cohort, Duration now);
  void release(Cohort cohort);
  // A treated task has ended without meeting the fault, so each group may take one more.
  void return_place();
  // Records a task's length. A new task is refused if `duration` would probably end before it does,
  // since it could not be judged.
  void task_took(Duration time);
  // As if the task had never been admitted.
  void refund(Cohort cohort);
  void count_bad(const std::string& why);
  void observe(Aftermath aftermath) { aftermath_ = std::move(aftermath); }
  // Call when no task is left. The experiment stops with this reason after Aftermath::watch_for.
  void wind_up(const std::string& reason, Duration now);
  // Only the first stop counts. While Aftermath::doubt is set, any stop becomes an abort.
  void stop(Stop stop);
  // Aborts, even if the experiment has already stopped for a reason that is no abort.
  void overrule(const std::string& reason);
  const std::optional<Stop>& stopped(Duration now);

  int admitted(Cohort cohort) const { return use(cohort).admitted; }
  int open(Cohort cohort) const { return use(cohort).open; }
  int bad() const { return bad_; }

 private:
  struct Use {
    int admitted = 0;
    int open = 0;
  };
  int places() const { return radius_.max_tasks + returned_; }
  const Use& use(Cohort cohort) const {
    return cohort == Cohort::treatment ? treatment_ : control_;
  }
  Use& use(Cohort cohort) { return cohort == Cohort::treatment ? treatment_ : control_; }

  const plan::BlastRadius& radius_;
  Use treatment_;
  Use control_;
  int returned_ = 0;
  Duration longest_task_{};
  int bad_ = 0;
  Aftermath aftermath_;
  std::optional<std::pair<std::string, Duration>> wound_up_;  // why and when
  std::optional<Stop> stop_;
};

}  // namespace squall::blast
