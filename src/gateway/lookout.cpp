#include "gateway/lookout.h"

namespace squall::gateway {

Lookout::Lookout(Workers& workers, Doors& doors, tasks::Roster& roster)
    : workers_(workers), roster_(roster), bystanders_(doors.traffic(), roster.experiment().task) {
  roster_.older_tasks_open = true;
}

void Lookout::briefed() {
  briefed_at_ = monotonic_now();
  look_for_older_tasks(briefed_at_);
}

void Lookout::look_for_older_tasks(Duration now) {
  roster_.older_tasks_open = now < briefed_at_ + roster_.experiment().task.deadline &&
                             workers_.any([&](proxy::Proxy& proxy) {
                               return proxy.busy_since(std::string(tasks::entry_name), briefed_at_);
                             });
}

std::optional<blast::Stop> Lookout::check() {
  const auto now = monotonic_now();
  if (now < next_check_) return std::nullopt;
  next_check_ = now + 200ms;
  if (roster_.older_tasks_open) look_for_older_tasks(now);
  const auto worse = bystanders_.check(now);
  return worse ? std::optional(blast::Stop{*worse, true}) : std::nullopt;
}

}  // namespace squall::gateway
