#include "gateway/health_monitor.h"

namespace squall::gateway {

HealthMonitor::HealthMonitor(net::Loop& loop, Workers& workers, Listeners& listeners,
                             tasks::Admission& admission)
    : workers_(workers),
      listeners_(listeners),
      admission_(admission),
      bystanders_(listeners.traffic(), admission.experiment().task) {
  admission_.older_tasks_open = true;
  admission_.awaits_baseline = true;
  if (const auto& queue = admission.experiment().task.queue)
    queue_.emplace(loop, listeners.traffic().at(queue->dependency), admission.experiment(),
                   [&admission] { return admission.has_treated(); });
  if (queue_) queue_->on_lease_rules = [&admission](const auto& rules) { admission.learn(rules); };
}

void HealthMonitor::on_active() {
  active_at_ = monotonic_now();
  if (const auto& keys = listeners_.recent_keys()) admission_.exclude(*keys, active_at_);
  look_for_older_tasks(active_at_);
}

void HealthMonitor::look_for_older_tasks(Duration now) {
  admission_.older_tasks_open =
      now < active_at_ + admission_.experiment().task.deadline &&
      workers_.any([&](relay::Proxy& proxy) {
        return proxy.busy_since(std::string(tasks::entry_name), active_at_);
      });
}

void HealthMonitor::measure_baseline(Duration now) {
  bystanders_.extend_baseline(now, [this] { return admission_.has_treated(); });
  const auto longest =
      std::min<Duration>(limits::baseline_wait, admission_.experiment().blast_radius->duration / 4);
  // The queue is sampled only after arming, so it needs some time to get a baseline.
  const bool knows_queue = !queue_ || now >= active_at_ + limits::baseline_quiet;
  const bool done = now >= active_at_ + longest || (knows_queue && bystanders_.has_baseline(now));
  if (done && admission_.awaits_baseline.exchange(false)) bystanders_.fix_baseline();
}

std::optional<blast::Stop> HealthMonitor::check() {
  const auto now = monotonic_now();
  measure_baseline(now);
  if (now < next_check_) return std::nullopt;
  next_check_ = now + 200ms;
  if (admission_.older_tasks_open) look_for_older_tasks(now);
  admission_.observe(bystanders_.aftermath());
  auto worse = bystanders_.check(now);
  if (!worse && queue_) worse = queue_->check(now);
  return worse ? std::optional(blast::Stop{*worse, true}) : std::nullopt;
}

}  // namespace squall::gateway
