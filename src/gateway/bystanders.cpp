#include "gateway/bystanders.h"

#include <fmt/core.h>

#include <algorithm>

namespace squall::gateway {
namespace {

constexpr std::uint64_t usable_baseline = 10;
constexpr std::uint64_t timed_baseline = 5;
constexpr std::uint64_t latest_requests = 10;
// Long enough for a few requests to arrive, and for the proxy to count those that hang.
constexpr Duration least_aftermath = 2s;

}  // namespace

std::string Bystanders::Watch::got_worse(const std::string& how) const {
  return fmt::format("untreated requests to {} got worse: {}",
                     name == tasks::entry_name ? "the agent" : name, how);
}

Bystanders::Bystanders(std::map<std::string, Traffic>& traffic, const plan::Task& task)
    : slow_by_default_(task.objective.value_or(task.deadline)) {
  for (const auto& [name, one] : traffic) {
    const bool young = std::ssize(one.seconds) < limits::health_baseline.count();
    watches_.push_back({name, one, young ? blast::Health{} : one.seconds.front()});
    end_baseline_at(watches_.back(), monotonic_now(), one.health());
  }
}

Bystanders::~Bystanders() {
  for (const auto& watch : watches_) watch.traffic.counters->slow_after = Duration::max();
}

void Bystanders::end_baseline_at(Watch& watch, Duration now, const blast::Health& totals) const {
  watch.before = totals.since(watch.start);
  watch.latest_from = watch.latest_next = totals;
  watch.last_grew = now;
  watch.slow = blast::slow_after(watch.before, slow_by_default_);
  watch.traffic.counters->slow_after = watch.slow;
  watch.recent = {{now, totals}};
}

void Bystanders::extend_baseline(Duration now, const std::function<bool()>& has_treated) {
  for (auto& watch : watches_) {
    // The totals are read before the check, so they cannot include anything that a fault caused.
    const auto totals = watch.traffic.health();
    if (has_treated()) return;
    watch.latest_from = watch.latest_next = totals;
    if (watch.is_thin() && !watch.fixed && totals.since(watch.start).total() > watch.before.total())
      end_baseline_at(watch, now, totals);
  }
}

bool Bystanders::has_baseline(Duration now) const {
  return std::ranges::all_of(watches_, [&](const Watch& watch) {
    return !watch.is_thin() || now - watch.last_grew >= limits::baseline_quiet;
  });
}

void Bystanders::fix_baseline() {
  for (auto& watch : watches_) watch.fixed = watch.before.total() >= usable_baseline;
}

std::optional<std::string> Bystanders::check(Duration now) {
  for (auto& watch : watches_) {
    const auto health = watch.traffic.health();
    auto& recent = watch.recent;
    watch.traffic.counters->slow_after = watch.slow;
    // A short window catches a sudden change in heavy traffic, and a long one any in light traffic.
    for (const auto* from : {&recent.back(), &recent.front()})
      if (const auto how = blast::worsened(watch.before, health.since(from->second), watch.slow))
        return "aborted: " + watch.got_worse(*how);
    if (health.since(watch.latest_next).total() >= latest_requests)
      watch.latest_from = std::exchange(watch.latest_next, health);
    if (now - recent.back().first >= 2s) recent.emplace_back(now, health);
    if (now - recent.front().first > limits::health_window) recent.pop_front();
  }
  return std::nullopt;
}

blast::Aftermath Bystanders::aftermath() const {
  blast::Aftermath aftermath;
  for (const auto& watch : watches_) {
    // With almost no baseline traffic, few users can be harmed and "slow" has no reference point.
    if (watch.before.total() >= timed_baseline && !watch.traffic.to_broker)
      aftermath.watch_for =
          std::max(aftermath.watch_for,
                   std::min<Duration>(least_aftermath + watch.slow, limits::health_window));
    if (const auto how = blast::looks_worse(
            watch.before, watch.traffic.health().since(watch.latest_from), watch.slow))
      aftermath.doubt = watch.got_worse(*how);
  }
  return aftermath;
}

}  // namespace squall::gateway
