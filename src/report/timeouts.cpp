#include "report/timeouts.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "judge/thresholds.h"
#include "report/rank.h"

namespace squall::report {
namespace {

constexpr std::size_t shown_waits = 4;

std::string at_least(bool bound, const std::string& amount) {
  return bound ? "at least " + amount : amount;
}

}  // namespace

RowWords words_of(const judge::TimeoutRow& row) {
  std::vector<std::string> waits;
  for (const auto wait : row.backoff)
    if (waits.size() < shown_waits) waits.push_back(show(wait));
  const auto [least, most] = row.backoff.empty() ? std::ranges::minmax_result<Duration>{}
                                                 : std::ranges::minmax(row.backoff);
  const bool steady = row.backoff.size() > 2 && !judge::is_clearly_longer(most, least);
  return {.timeout = !row.timeout ? "not measured"
                                  : at_least(row.timeout_at_least, show(*row.timeout)) +
                                        (row.timeout_declared ? ", says its SDK" : ""),
          .attempts = at_least(row.attempts_at_least, std::to_string(row.attempts)),
          .backoff = waits.empty() ? row.attempts_at_least ? "not measured" : "none"
                     : steady      ? show(least) + " each time"
                                   : join(waits, ", ") +
                                    (std::cmp_less(waits.size(), row.attempts - 1) ? ", …" : ""),
          .worst_case = at_least(row.worst_case_at_least, show(row.worst_case))};
}

std::string Limit::text() const { return name + " " + report::at_least(at_least, show(time)); }

std::vector<Limit> limits_of(const judge::TimeoutMap& map) {
  std::vector<Limit> limits{{"task deadline", map.deadline}};
  if (map.visibility)
    limits.push_back({"queue visibility", *map.visibility, map.visibility_at_least});
  if (map.own_limit) limits.push_back({"agent's own limit", *map.own_limit});
  rank(limits, &Limit::time);
  return limits;
}

Duration extent_of(const judge::TimeoutMap& map) {
  auto outermost = limits_of(map).front().time;
  Duration longest{};
  for (const auto& row : map.dependencies) {
    outermost = std::max(outermost, row.deadline);
    longest = std::max(longest, row.began + row.worst_case);
  }
  // Any further, and the limits themselves would shrink out of sight.
  return std::max<Duration>({std::min(longest, 2 * outermost), outermost, 1ms});
}

std::vector<Stretch> stretches_of(const judge::TimeoutRow& row, Duration end) {
  end = std::min(end, row.began + row.worst_case);
  std::vector<Stretch> stretches;
  auto from = row.began;
  for (std::size_t i = 0; std::cmp_less(i, row.attempts) && i < limits::chart_points && from <= end;
       ++i) {
    const auto to = from + row.timeout.value_or(0us);
    stretches.push_back({from, std::min(to, end)});
    from = to + (row.backoff.empty() ? 0us : row.backoff[std::min(i, row.backoff.size() - 1)]);
  }
  return stretches;
}

}  // namespace squall::report
