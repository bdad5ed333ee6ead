#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "blast/budget.h"
#include "gateway/listeners.h"

namespace squall::gateway {

// Compares untreated traffic with its baseline from before the fault, since a blocked worker or a
// tripped circuit breaker also harms tasks that were not treated. The baseline is the minute before
// arming; where that holds too few requests, it goes on growing, but never past the first treated
// task.
class Bystanders {
 public:
  Bystanders(std::map<std::string, Traffic>& traffic, const plan::Task& task);
  ~Bystanders();

  // Called often. It does nothing once `has_treated` says yes.
  void extend_baseline(Duration now, const std::function<bool()>& has_treated);
  // Whether every upstream's baseline has enough requests, or no more are coming.
  bool has_baseline(Duration now) const;
  // Ends the wait for a baseline. From now on, only one that is too small to use keeps growing.
  void fix_baseline();
  // If recent traffic is worse than the baseline, says how.
  std::optional<std::string> check(Duration now);
  blast::Aftermath aftermath() const;

 private:
  struct Watch {
    std::string name;
    const Traffic& traffic;
    blast::Health start;  // the running totals where the baseline begins
    blast::Health before;
    // Running totals that mark off the latest requests since the fault, however old they are.
    blast::Health latest_from;
    blast::Health latest_next;
    Duration last_grew{};
    Duration slow{};
    std::deque<std::pair<Duration, blast::Health>> recent;
    bool fixed = false;

    std::string got_worse(const std::string& how) const;
    bool is_thin() const { return before.total() < limits::baseline_requests; }
  };
  void end_baseline_at(Watch& watch, Duration now, const blast::Health& totals) const;

  Duration slow_by_default_;
  std::vector<Watch> watches_;
};

}  // namespace squall::gateway
