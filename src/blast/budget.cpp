#include "blast/budget.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace squall::blast {

int Budget::room(Cohort cohort, Duration now) {
  const auto needed = longest_task_ + std::min(aftermath_.watch_for, radius_.duration / 4);
  if (cohort == Cohort::none || stopped(now) || now + needed >= radius_.duration) return 0;
  return std::min(places() - admitted(cohort), radius_.max_concurrent - open(cohort));
}

bool Budget::admit(Cohort cohort, Duration now) {
  if (!has_room(cohort, now)) return false;
  ++use(cohort).admitted;
  ++use(cohort).open;
  return true;
}

void Budget::release(Cohort cohort) { --use(cohort).open; }

void Budget::return_place() { returned_ = std::min(returned_ + 1, limits::returned_places); }

void Budget::task_took(Duration time) { longest_task_ = std::max(longest_task_, time); }

void Budget::refund(Cohort cohort) {
  --use(cohort).admitted;
  release(cohort);
}

void Budget::count_bad(const std::string& why) {
  if (++bad_ >= radius_.abort_bad_tasks)
    stop({fmt::format("aborted: {} went bad (abort.bad_tasks); the last: {}",
                      counted(bad_, "treated task"), why),
          true});
}

void Budget::wind_up(const std::string& reason, Duration now) {
  if (!wound_up_) wound_up_ = {reason, now};
}

void Budget::stop(Stop stop) {
  if (stop_) return;
  if (!stop.abort && !aftermath_.doubt.empty())
    stop = {"aborted: " + aftermath_.doubt, true, stop.ordered};
  stop_ = std::move(stop);
}

void Budget::overrule(const std::string& reason) {
  if (!stop_ || !stop_->abort) stop_ = Stop{reason, true, stop_ && stop_->ordered};
}

const std::optional<Stop>& Budget::stopped(Duration now) {
  if (stop_) return stop_;
  if (!wound_up_ && treatment_.admitted >= places() && treatment_.open == 0)
    wind_up(fmt::format("max_tasks ({}) were judged", radius_.max_tasks), now);
  const Duration watch_for =
      aftermath_.doubt.empty() ? aftermath_.watch_for : limits::health_window;
  if (wound_up_ && now >= std::min(wound_up_->second + watch_for, radius_.duration))
    stop({wound_up_->first});
  if (now >= radius_.duration)
    stop({fmt::format("its duration ({}) ran out", show(radius_.duration))});
  return stop_;
}

}  // namespace squall::blast
