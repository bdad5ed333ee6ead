#include "blast/budget.h"

#include <fmt/core.h>

#include "base/text.h"

namespace squall::blast {

bool Budget::admit(Cohort cohort, Duration now) {
  auto& used = use(cohort);
  if (cohort == Cohort::none || stopped(now) || used.admitted >= radius_.max_tasks ||
      used.open >= radius_.max_concurrent)
    return false;
  ++used.admitted;
  ++used.open;
  return true;
}

void Budget::release(Cohort cohort) { --use(cohort).open; }

void Budget::count_bad(const std::string& why) {
  if (++bad_ >= radius_.abort_bad_tasks)
    stop({fmt::format("aborted: {} went bad (abort.bad_tasks); the last: {}",
                      counted(static_cast<std::size_t>(bad_), "treated task"), why),
          true});
}

void Budget::stop(Stop stop) {
  if (!stop_) stop_ = std::move(stop);
}

const std::optional<Stop>& Budget::stopped(Duration now) {
  if (stop_) return stop_;
  if (treatment_.admitted >= radius_.max_tasks && treatment_.open == 0)
    stop({fmt::format("max_tasks ({}) were judged", radius_.max_tasks)});
  if (now >= radius_.duration)
    stop({fmt::format("its duration ({}) ran out", show(radius_.duration))});
  return stop_;
}

}  // namespace squall::blast
