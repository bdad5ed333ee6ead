#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "gateway/doors.h"

namespace squall::gateway {

// Compares untreated traffic with how it fared before the fault, since a pinned worker or a tripped
// breaker spreads beyond the tasks that were treated. The baseline is the minute before arming;
// where that holds too few requests, it goes on growing, but never past the first treated task.
class Bystanders {
 public:
  Bystanders(std::map<std::string, Traffic>& traffic, const plan::Task& task);
  ~Bystanders();

  // Called often. It does nothing once `has_treated` says yes.
  void extend_baseline(Duration now, const std::function<bool()>& has_treated);
  // Whether every upstream's baseline has enough requests, or no more are coming.
  bool has_baseline(Duration now) const;
  // The wait is over. Only a baseline with next to nothing in it grows from now on.
  void fix_baseline();
  // How traffic has got worse of late, if it has.
  std::optional<std::string> check(Duration now);

 private:
  struct Watch {
    std::string name;
    const Traffic& traffic;
    blast::Health start;  // the running totals where the baseline begins
    blast::Health before;
    Duration last_grew{};
    Duration slow{};
    std::deque<std::pair<Duration, blast::Health>> recent;
    bool fixed = false;

    bool is_thin() const { return before.total() < limits::baseline_requests; }
  };
  void end_baseline_at(Watch& watch, Duration now, const blast::Health& totals) const;

  Duration slow_by_default_;
  std::vector<Watch> watches_;
};

}  // namespace squall::gateway
