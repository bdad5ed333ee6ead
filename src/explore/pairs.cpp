#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "explore/planner.h"

// What the agent does only under a fault is code that seldom runs, so it gets faults of its own.
namespace squall::explore {
namespace {

constexpr int rank_of_a_pair = 40;
constexpr int rank_of_a_retry = 70;

}  // namespace

void Planner::add_pairs(const Entry& parent, const plan::Fault& first, const InjectionPoint& point,
                        bool retry, std::initializer_list<std::string_view> probes) {
  const auto under = fmt::format("{} at {}", parent.probe->name, rows_[parent.row].call);
  rows_.push_back(
      {.call = retry ? "retry of " + point.title() : point.call.text(), .under = under});
  const auto situation = parent.made.question.substr(0, parent.made.question.rfind(". ") + 2);
  for (const auto& probe : call_probes()) {
    auto second = fault_at(probe, point, plan_);
    if (!second || std::ranges::count(probes, probe.name) == 0) continue;
    // A request that the first fault lets through is counted by the second as well.
    if (retry && first.is_outage(plan::Outage::Mode::lost_reply)) ++second->after;
    auto& entry = add(
        probe, point, rows_.size() - 1, {first, std::move(*second)},
        fmt::format("{} then {} {}", parent.made.name, retry ? "" : point.call.text(), probe.name));
    entry.made.question =
        fmt::format("{}Then: {}. {}", situation,
                    replace_all(probe.situation, "{}", retry ? "the retry" : point.call.text()),
                    probe.question);
    entry.parent = parent.made.id;
    entry.retry = retry;
    entry.rank += retry ? rank_of_a_retry : rank_of_a_pair;
  }
}

// Fallbacks, refreshes, rollbacks and look-ups: each is explored once, under the first fault that
// showed it.
void Planner::add_revealed(const Entry& parent) {
  if (inventory_.erratic) return;
  for (auto point : points_of(plan_, parent.seen.steps)) {
    const auto pattern = point.call.text();
    // A refresh is the same call as a first grant, but other code makes it.
    const auto fault = std::ranges::find_if(parent.seen.steps, &Step::faulted);
    const auto matches = [&](const Step& step) { return point.call.matches(step.name); };
    const bool refresh = point.step.role == history::Role::token &&
                         parent.probe->name == "expire" &&
                         std::any_of(fault, parent.seen.steps.end(), matches);
    const bool usual = inventory_.steady.contains(pattern) || inventory_.unsteady.contains(pattern);
    if ((usual && !refresh) || revealed_.size() >= limits::revealed_calls ||
        !revealed_.insert(pattern).second)
      continue;
    if (refresh)
      point.after = static_cast<int>(std::count_if(parent.seen.steps.begin(), fault, matches));
    point.ordinal = point.times = 1;
    add_pairs(parent, parent.made.faults.front(), point, false,
              {"error", "hang", "lost-reply", "cut", "tool-error"});
  }
}

void Planner::add_retry(const Entry& parent) {
  const auto& point = parent.point;
  const auto probe = parent.probe->name;
  const auto& steps = parent.seen.steps;
  const auto fault = std::ranges::find_if(steps, &Step::faulted);
  const auto is_retry = [&](const Step& step) {
    return step.name == fault->name &&
           (!contains(step.name.path, "*") || step.normalized_digest == fault->normalized_digest);
  };
  if ((probe != "error" && probe != "expire" && probe != "lost-reply") || fault == steps.end() ||
      (point.step.role != history::Role::model && point.step.role != history::Role::tool) ||
      std::none_of(fault + 1, steps.end(), is_retry))
    return;
  // One retry loop serves all of a dependency's reads, but each effect has its own key.
  const auto loop =
      fmt::format("{} {}", probe, point.step.effect ? point.call.text() : point.call.dependency);
  if (revealed_.size() >= limits::revealed_calls || !revealed_.insert(loop).second) return;
  auto first = parent.made.faults.front();
  if (probe == "error") first.count = 1;
  if (probe == "lost-reply")
    add_pairs(parent, first, point, true, {"error"});
  else if (probe == "expire")
    add_pairs(parent, first, point, true, {"error", "hang", "lost-reply"});
  else if (point.step.effect)
    add_pairs(parent, first, point, true, {"hang", "lost-reply", "expire"});
  else
    add_pairs(parent, first, point, true, {"hang", "cut"});
}

}  // namespace squall::explore
