#include "judge/control_group.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/statistics.h"
#include "base/text.h"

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

std::string describe(Share share, std::string_view what) {
  return fmt::format("{} of {} {}", share.count, counted(share.total, "control task"), what);
}

}  // namespace

std::optional<std::string> ControlGroup::surely_failing() const {
  const Verdicts all(verdicts_);
  if (const auto bad = worse_than(plan::Verdict::inconclusive, all);
      is_above(bad, tolerated_bad_verdicts))
    return describe(bad, "were hung, lost or corrupted");
  if (const auto failed = failures_in(all); is_above(failed, tolerated_failures))
    return describe(failed, "failed");
  for (auto window = shortest_window; window + shortest_window <= all.size(); window *= 2) {
    const auto before = failures_in(all.first(all.size() - window));
    if (const auto latest = failures_in(all.last(window));
        latest.count >= shortest_window && has_risen(before, latest))
      return fmt::format("{} of the last {} control tasks failed, against {} of the {} before them",
                         latest.count, latest.total, before.count, before.total);
  }
  return std::nullopt;
}

std::optional<std::string> ControlGroup::failing() const {
  if (auto how = surely_failing()) return how;
  const auto failed = failures_in(verdicts_);
  return 2 * failed.count > failed.total ? std::optional(describe(failed, "failed")) : std::nullopt;
}

}  // namespace squall::judge
