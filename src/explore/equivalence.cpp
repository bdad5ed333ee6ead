#include <fmt/core.h>

#include <algorithm>

#include "explore/planner.h"

// Cases that need not be run, because another says the same.
namespace squall::explore {
namespace {

// So short that no reasonable timeout is below it.
Duration modest_delay(const InjectionPoint& point, const plan::Task& task) {
  return point.step.role == history::Role::model ? std::min<Duration>(800ms, task.deadline / 8)
                                                 : std::min<Duration>(300ms, task.deadline / 16);
}

Duration rounded(Duration delay) {
  return std::chrono::ceil<std::chrono::duration<std::int64_t, std::centi>>(delay);
}

std::optional<Duration> timeout_at(const InjectionPoint& point, const Observation& hang) {
  for (const auto& max_wait : hang.timings.calls)
    if (max_wait.held && max_wait.dependency == point.call.dependency) return max_wait.timeout;
  return std::nullopt;
}

bool renewed(const Observation& seen) {
  const auto fault = std::ranges::find_if(seen.steps, &Step::faulted);
  return std::any_of(fault, seen.steps.end(),
                     [](const Step& step) { return step.role == history::Role::token; });
}

std::ptrdiff_t attempts_at(const InjectionPoint& point, const Observation& seen) {
  const auto fault = std::ranges::find_if(seen.steps, &Step::faulted);
  return std::count_if(fault, seen.steps.end(),
                       [&](const Step& step) { return point.call.matches(step.name); });
}

Duration& delay_of(Case& one) { return std::get<plan::Latency>(one.faults.back().how).delay; }

}  // namespace

std::optional<std::string> Planner::out_of_scope(const Entry& entry) const {
  const auto scope = entry.probe->scope;
  if (scope == Probe::Scope::stage) return std::nullopt;
  for (const auto& other : entries_) {
    if (&other == &entry || other.probe != entry.probe || !other.open()) continue;
    const auto &one = entry.point, &two = other.point;
    if (one.call.text() == two.call.text() ||
        (scope == Probe::Scope::direction && one.call.dependency == two.call.dependency &&
         one.step.write == two.step.write))
      return "the same as at " + two.title();
  }
  return std::nullopt;
}

// A hung trial costs a whole deadline, so one is enough to skip similar cases. Other failures need
// two with the same cause, and no pass.
std::optional<std::string> Planner::foregone(const Entry& entry) const {
  if (const auto* single = entry.retry ? alone(entry.point, entry.probe->name) : nullptr;
      single != nullptr && single->seen.failed())
    return "it fails at the first attempt already";
  std::vector<const Entry*> failed;
  bool any_passed = false;
  for (const auto& other : entries_) {
    const bool same_code =
        other.probe->family == entry.probe->family &&
        other.point.call.dependency == entry.point.call.dependency &&
        (other.point.step.effect == entry.point.step.effect || entry.probe->family == "silence");
    if (!same_code || (other.parent && !entry.parent)) continue;
    if (other.cell.state == judge::Cell::State::passed) any_passed = true;
    if (!other.seen.failed()) continue;
    if (other.seen.verdict == plan::Verdict::hung)
      return fmt::format("{} at {} hung already", other.probe->name, rows_[other.row].call);
    failed.push_back(&other);
  }
  // Each write and each field is tested separately.
  if (any_passed || failed.size() < 2 || entry.point.step.effect || entry.made.guesses_field ||
      std::ranges::any_of(failed, [&](const Entry* other) {
        return other->seen.causes != failed.front()->seen.causes;
      }))
    return std::nullopt;
  return fmt::format("{} like it failed for one cause already", failed.size());
}

// Adjusts the case to the results of the case that it follows up.
std::optional<std::string> Planner::shape(Entry& entry) const {
  const auto probe = entry.probe->name;
  const auto* before = entry.parent ? nullptr : alone(entry.point, entry.probe->follows);
  const bool known = before != nullptr && before->cell.state < judge::Cell::State::unfired;
  const auto seen = known ? before->seen : Observation{};
  if (probe == "revoke" && !renewed(seen)) return "the agent does not renew this credential";
  if (probe == "overlap" && seen.failed()) return "a duplicate that comes later fails already";
  if (probe == "denied" && known && !renewed(seen) && attempts_at(entry.point, seen) < 2)
    return "an expired credential was refused for good, too";
  if (entry.made.faults.back().kind() != plan::FaultKind::latency) return std::nullopt;
  if (probe == "late") return shape_lateness(entry, seen);

  const auto timeout = timeout_at(entry.point, seen);
  if (!timeout) return "no timeout was seen here";
  if (probe == "slow") {
    delay_of(entry.made) = rounded(modest_delay(entry.point, plan_.task));
    if (scaled(*timeout, 1.1) < delay_of(entry.made)) return std::nullopt;
    return "its timeout is longer than " + show(delay_of(entry.made));
  }
  const auto* lost = alone(entry.point, "lost-reply");
  if (attempts_at(entry.point, seen) < 2) return "it is not retried after a timeout";
  if (lost != nullptr && attempts_at(entry.point, lost->seen) > 1)
    return "the same as a lost reply";
  delay_of(entry.made) = rounded(*timeout + 300ms);
  return std::nullopt;
}

// The reply comes just after the agent's own limit for the task, or else late enough to miss the
// objective. A delay past the call's timeout would be `hang` again, so the repeats of a call share
// it.
std::optional<std::string> Planner::shape_lateness(Entry& entry, const Observation& hang) const {
  const auto& task = plan_.task;
  auto& fault = entry.made.faults.back();
  const auto calls = entry.point.times - entry.point.ordinal + 1;
  const auto timeout = timeout_at(entry.point, hang);
  const auto longest = timeout ? scaled(*timeout, 0.75) : task.deadline;
  if (const auto limit = hang.timings.own_limit; limit && *limit + 300ms < task.deadline) {
    const auto total = *limit + 300ms;
    const bool is_shared = total > longest && total / calls <= longest;
    if (!is_shared) fault.count = 1;
    delay_of(entry.made) = rounded(is_shared ? total / calls : total);
    return std::nullopt;
  }
  if (!task.objective) return "the task has no `objective`";
  for (const auto& other : entries_)
    if (other.probe == entry.probe && (other.running || other.seen.took > *task.objective))
      return "the same as at " + other.point.title();
  const auto aim =
      *task.objective + std::min((task.deadline - *task.objective) / 3, *task.objective / 2);
  if (aim <= inventory_.took) return "the task is late with no fault";
  const auto least = (aim - inventory_.took) / calls;
  if (least > longest) return "it would time out before the task is late";
  // If possible the delays alone make the task late, so that it is late on a faster machine too.
  const auto sure = std::min(*task.objective, task.deadline - 2 * inventory_.took) / calls;
  delay_of(entry.made) = rounded(std::clamp(sure, least, longest));
  return std::nullopt;
}

}  // namespace squall::explore
