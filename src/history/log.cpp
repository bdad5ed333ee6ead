#include "history/log.h"

#include <fmt/core.h>

namespace squall::history {

void Log::add(std::string task, Body body) {
  if (events_.size() >= capacity_ && !overflowed_) {
    overflowed_ = true;
    events_.push_back({++seq_, now(), "",
                       Gap{fmt::format("the experiment made more than {} events, and squall "
                                       "stopped recording",
                                       capacity_),
                           "Shorten the deadline, or send fewer tasks."}});
  }
  const bool closes = std::holds_alternative<TaskClose>(body) ||
                      std::holds_alternative<TrialEnd>(body) ||
                      std::holds_alternative<ExperimentEnd>(body);
  if (!overflowed_ || closes) events_.push_back({++seq_, now(), std::move(task), std::move(body)});
}

void Log::clear() {
  events_.clear();
  detail_bytes_ = 0;
  overflowed_ = false;
}

}  // namespace squall::history
