#include "gateway/lookout.h"

namespace squall::gateway {

Lookout::Lookout(proxy::Loop& loop, Workers& workers, Doors& doors, tasks::Roster& roster)
    : workers_(workers),
      doors_(doors),
      roster_(roster),
      bystanders_(doors.traffic(), roster.experiment().task) {
  roster_.older_tasks_open = true;
  roster_.awaits_baseline = true;
  if (const auto& queue = roster.experiment().task.queue)
    queue_.emplace(loop, doors.traffic().at(queue->dependency), roster.experiment(),
                   [&roster] { return roster.has_treated(); });
}

void Lookout::briefed() {
  briefed_at_ = monotonic_now();
  if (const auto& keys = doors_.recent_keys()) roster_.exclude(*keys, briefed_at_);
  look_for_older_tasks(briefed_at_);
}

void Lookout::look_for_older_tasks(Duration now) {
  roster_.older_tasks_open = now < briefed_at_ + roster_.experiment().task.deadline &&
                             workers_.any([&](proxy::Proxy& proxy) {
                               return proxy.busy_since(std::string(tasks::entry_name), briefed_at_);
                             });
}

void Lookout::measure_baseline(Duration now) {
  bystanders_.extend_baseline(now, [this] { return roster_.has_treated(); });
  const auto longest =
      std::min<Duration>(limits::baseline_wait, roster_.experiment().blast_radius->duration / 4);
  // Nothing has sampled the queue before now.
  const bool knows_queue = !queue_ || now >= briefed_at_ + limits::baseline_quiet;
  const bool done = now >= briefed_at_ + longest || (knows_queue && bystanders_.has_baseline(now));
  if (done && roster_.awaits_baseline.exchange(false)) bystanders_.fix_baseline();
}

std::optional<blast::Stop> Lookout::check() {
  const auto now = monotonic_now();
  measure_baseline(now);
  if (now < next_check_) return std::nullopt;
  next_check_ = now + 200ms;
  if (roster_.older_tasks_open) look_for_older_tasks(now);
  roster_.observe(bystanders_.aftermath());
  auto worse = bystanders_.check(now);
  if (!worse && queue_) worse = queue_->check(now);
  return worse ? std::optional(blast::Stop{*worse, true}) : std::nullopt;
}

}  // namespace squall::gateway
