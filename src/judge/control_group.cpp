#include "judge/control_group.h"

#include <algorithm>
#include <span>

#include "base/statistics.h"

namespace squall::judge {
namespace {

using Verdicts = std::span<const plan::Verdict>;

constexpr std::uint64_t fewest_failures = 3;
constexpr std::size_t shortest_window = 5;
constexpr double tolerated_failures = 0.4;
constexpr double tolerated_bad_verdicts = 0.1;

Share worse_than(plan::Verdict bound, Verdicts verdicts) {
  const auto count = std::ranges::count_if(verdicts, [&](auto verdict) { return verdict > bound; });
  return {static_cast<std::uint64_t>(count), verdicts.size()};
}

Share failures_in(Verdicts verdicts) { return worse_than(plan::Verdict::recovered, verdicts); }

bool is_above(Share share, double bound) {
  return share.count >= fewest_failures && share.interval(2).first > bound;
}

Reason reason_of(Why why, Share share, std::vector<Reason> causes = {}) {
  return {.why = why,
          .count = static_cast<std::int64_t>(share.count),
          .limit = static_cast<std::int64_t>(share.total),
          .causes = std::move(causes)};
}

}  // namespace

std::optional<Reason> ControlGroup::surely_failing() const {
  const Verdicts all(verdicts_);
  if (const auto bad = worse_than(plan::Verdict::inconclusive, all);
      is_above(bad, tolerated_bad_verdicts))
    return reason_of(Why::controls_went_bad, bad);
  if (const auto failed = failures_in(all); is_above(failed, tolerated_failures))
    return reason_of(Why::controls_failed, failed);
  for (auto window = shortest_window; window + shortest_window <= all.size(); window *= 2) {
    const auto before = failures_in(all.first(all.size() - window));
    if (const auto latest = failures_in(all.last(window));
        latest.count >= shortest_window && has_risen(before, latest))
      return reason_of(Why::controls_got_worse, latest, {reason_of(Why::controls_failed, before)});
  }
  return std::nullopt;
}

std::optional<Reason> ControlGroup::failing() const {
  if (auto how = surely_failing()) return how;
  const auto failed = failures_in(verdicts_);
  if (2 * failed.count <= failed.total) return std::nullopt;
  return reason_of(Why::controls_failed, failed);
}

}  // namespace squall::judge
