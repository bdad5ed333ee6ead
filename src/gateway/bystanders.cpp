#include "gateway/bystanders.h"

#include <fmt/core.h>

namespace squall::gateway {

Bystanders::Bystanders(std::map<std::string, Traffic>& traffic, const plan::Task& task) {
  for (const auto& [name, one] : traffic) {
    const auto now = one.counters->health();
    const bool young = std::ssize(one.seconds) < limits::health_baseline.count();
    const auto before = young ? now : now.since(one.seconds.front());
    const auto slow = blast::slow_after(before, task.objective.value_or(task.deadline));
    one.counters->slow_after = slow;
    watches_.push_back({name, one.counters, before, slow, {{monotonic_now(), now}}});
  }
}

Bystanders::~Bystanders() {
  for (const auto& watch : watches_) watch.counters->slow_after = Duration::max();
}

std::optional<std::string> Bystanders::check(Duration now) {
  for (auto& watch : watches_) {
    const auto health = watch.counters->health();
    auto& recent = watch.recent;
    watch.counters->slow_after = watch.slow;
    // A short window catches a sudden change in heavy traffic, and a long one any in light traffic.
    for (const auto* from : {&recent.back(), &recent.front()})
      if (const auto how = blast::worsened(watch.before, health.since(from->second), watch.slow))
        return fmt::format("aborted: untreated requests to {} got worse: {}",
                           watch.name == tasks::entry_name ? "the agent" : watch.name, *how);
    if (now - recent.back().first >= 2s) recent.emplace_back(now, health);
    if (now - recent.front().first > limits::health_window) recent.pop_front();
  }
  return std::nullopt;
}

}  // namespace squall::gateway
