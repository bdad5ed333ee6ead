#include "blast/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "base/statistics.h"

namespace squall::blast {
namespace {

constexpr std::uint64_t fewest_requests = 5;
constexpr double tolerated_slow_share = 0.2;

// In the order of Problem.
constexpr std::array<std::string_view, problem_kinds> problem_phrases{
    "failed",
    "were refused as unauthorized",
    "were not found",
    "were rejected",
    "were redirected",
    "were cut short",
    "stalled until their caller left"};

// Callers cause 3xx and 4xx replies all the time. So with no requests before the fault, their
// baseline is one good request, which tolerates more than an empty baseline does.
Share baseline_of(Problem problem, const Health& before) {
  const bool is_failure =
      problem == Problem::error || problem == Problem::cut_short || problem == Problem::stalled;
  return {before.problems[static_cast<std::size_t>(problem)],
          std::max<std::uint64_t>(before.total(), is_failure ? 0 : 1)};
}

std::string compared_with(std::uint64_t count, std::uint64_t total) {
  if (total == 0) return "and there were none before the fault to compare with";
  return fmt::format("against {:.1f}% of {} before the fault",
                     100.0 * static_cast<double>(count) / static_cast<double>(total), total);
}

std::uint64_t slower_than(const Health& health, Duration slow) {
  const auto first = std::min(Health::bucket_of(slow - 1us) + 1, Health::buckets);
  return std::accumulate(health.waits.begin() + first, health.waits.end(), std::uint64_t{0});
}

// Describes the first problem, or else the slowness, that passes its test.
std::optional<std::string> first_change(const Health& before, const Health& now, Duration slow,
                                        const std::function<bool(Problem, Share)>& is_too_common,
                                        const std::function<bool(Share)>& is_too_slow) {
  for (std::size_t i = 0; i < problem_kinds; ++i) {
    // A reply that breaks was counted when it began, which may have been before this window.
    const Share current{now.problems[i], std::max(now.total(), now.problems[i])};
    if (is_too_common(static_cast<Problem>(i), current))
      return fmt::format("{} of {} {}, {}", current.count, current.total, problem_phrases[i],
                         compared_with(before.problems[i], before.total()));
  }
  const Share late{slower_than(now, slow), now.total()};
  if (!is_too_slow(late)) return std::nullopt;
  return fmt::format("{} of {} waited more than {}, {}", late.count, late.total, show(slow),
                     compared_with(slower_than(before, slow), before.total()));
}

}  // namespace

std::optional<Problem> problem_of(int status) {
  if (status < 300 || status == 304) return std::nullopt;
  if (status < 400) return Problem::redirected;
  if (status >= 500 || status == 429) return Problem::error;
  if (status == 401 || status == 403 || status == 407) return Problem::unauthorized;
  return status == 404 || status == 410 ? Problem::not_found : Problem::rejected;
}

std::size_t Health::bucket_of(Duration wait) {
  const auto milliseconds = static_cast<std::uint64_t>(std::max<std::int64_t>(wait / 1ms, 0));
  return std::min<std::size_t>(std::bit_width(milliseconds), buckets - 1);
}

std::uint64_t Health::total() const {
  return std::accumulate(waits.begin(), waits.end(), broker_calls);
}

Health Health::since(const Health& earlier) const {
  Health change{.broker_calls = broker_calls - earlier.broker_calls};
  for (std::size_t i = 0; i < buckets; ++i) change.waits[i] = waits[i] - earlier.waits[i];
  for (std::size_t i = 0; i < problem_kinds; ++i)
    change.problems[i] = problems[i] - earlier.problems[i];
  return change;
}

Duration slow_after(const Health& before, Duration otherwise) {
  const auto timed = before.total() - before.broker_calls;
  if (timed < fewest_requests) return Health::bound_of(Health::bucket_of(otherwise));
  std::size_t bucket = 0;
  for (auto seen = before.waits[0]; seen * 100 < timed * 99;) seen += before.waits[++bucket];
  return std::max<Duration>(2 * Health::bound_of(bucket), 256ms);
}

std::optional<std::string> worsened(const Health& before, const Health& now, Duration slow) {
  return first_change(
      before, now, slow,
      [&](Problem problem, Share current) {
        return current.count >= fewest_requests && has_risen(baseline_of(problem, before), current);
      },
      [](Share late) {
        return late.count >= fewest_requests && surely_above(late, tolerated_slow_share);
      });
}

std::optional<std::string> looks_worse(const Health& before, const Health& now, Duration slow) {
  const auto is_most = [](Share share) {
    return share.count >= 2 && 2 * share.count > share.total;
  };
  return first_change(
      before, now, slow,
      [&](Problem problem, Share current) {
        const auto usual = baseline_of(problem, before);
        return is_most(current) &&
               (usual.total == 0 ||
                current.count * usual.total >
                    2 * std::max<std::uint64_t>(usual.count, 1) * current.total);
      },
      is_most);
}

}  // namespace squall::blast
