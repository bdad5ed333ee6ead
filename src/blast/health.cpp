#include "blast/health.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/statistics.h"

namespace squall::blast {
namespace {

constexpr std::uint64_t fewest_requests = 5;
// The test is made again and again while an experiment runs, so 95% would cry wolf.
constexpr double z = 3;

bool exceeds(std::uint64_t count, std::uint64_t total, double share) {
  return count >= fewest_requests &&
         wilson(static_cast<double>(count), static_cast<double>(total), z).first > share;
}

double share_of(std::uint64_t count, std::uint64_t total) {
  return total == 0 ? 0 : static_cast<double>(count) / static_cast<double>(total);
}

std::uint64_t slower_than(const Health& health, Duration slow) {
  const auto first = std::min(Health::bucket_of(slow - 1us) + 1, Health::buckets);
  return std::accumulate(health.waits.begin() + first, health.waits.end(), std::uint64_t{0});
}

}  // namespace

std::size_t Health::bucket_of(Duration wait) {
  const auto milliseconds = static_cast<std::uint64_t>(std::max<std::int64_t>(wait / 1ms, 0));
  return std::min<std::size_t>(std::bit_width(milliseconds), buckets - 1);
}

std::uint64_t Health::total() const {
  return std::accumulate(waits.begin(), waits.end(), std::uint64_t{0});
}

Health Health::since(const Health& earlier) const {
  Health change{.errors = errors - earlier.errors};
  for (std::size_t i = 0; i < buckets; ++i) change.waits[i] = waits[i] - earlier.waits[i];
  return change;
}

Duration slow_after(const Health& before, Duration otherwise) {
  const auto total = before.total();
  if (total < fewest_requests) return Health::bound_of(Health::bucket_of(otherwise));
  std::size_t bucket = 0;
  for (auto seen = before.waits[0]; seen * 100 < total * 99;) seen += before.waits[++bucket];
  return std::max<Duration>(2 * Health::bound_of(bucket), 256ms);
}

std::optional<std::string> worsened(const Health& before, const Health& now, Duration slow) {
  const double usual = share_of(before.errors, before.total());
  if (exceeds(now.errors, now.total(), usual * 1.5 + 0.02))
    return fmt::format("{} of {} failed, against {:.1f}% before arming", now.errors, now.total(),
                       usual * 100);
  if (const auto late = slower_than(now, slow); exceeds(late, now.total(), 0.2))
    return fmt::format("{} of {} waited more than {}, against {:.1f}% before arming", late,
                       now.total(), show(slow),
                       share_of(slower_than(before, slow), before.total()) * 100);
  return std::nullopt;
}

}  // namespace squall::blast
