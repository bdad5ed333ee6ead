#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "judge/result.h"
#include "judge/timeouts.h"

namespace squall::judge {
namespace {

// Waits that were not seen are taken to be as long as the last that was.
Duration all_waits(const std::vector<Duration>& seen, int attempts) {
  const auto known = std::min<std::ptrdiff_t>(std::ssize(seen), attempts - 1);
  if (known <= 0) return 0us;
  return std::accumulate(seen.begin(), seen.begin() + known, 0us) +
         (attempts - 1 - known) * seen[static_cast<std::size_t>(known - 1)];
}

TimeoutRow row_from(const ObservedTimeout& observed) {
  return {.dependency = observed.dependency,
          .call = observed.call,
          .attempts = observed.attempts,
          .attempts_at_least = !observed.gave_up,
          .backoff = observed.waits,
          .began = observed.began,
          .worst_case = observed.total,
          .worst_case_at_least = !observed.held || !observed.gave_up,
          .deadline = observed.deadline};
}

void take_attempts(const ObservedTimeout& from, TimeoutRow& row) {
  row.attempts = from.attempts;
  row.attempts_at_least = !from.gave_up;
  row.backoff = from.waits;
}

// `failing` is the same call's attempts when it failed at once, if those were seen.
TimeoutRow held_row(const ObservedTimeout& held, const ObservedTimeout* failing) {
  auto row = row_from(held);
  row.timeout_declared = !held.timeout && held.declared && *held.declared >= held.longest;
  row.timeout_at_least = !held.timeout && !row.timeout_declared;
  row.timeout = held.timeout ? held.timeout : row.timeout_declared ? held.declared : held.longest;
  // Errors that it retries for ever outlast any timeout.
  if (held.gave_up && failing != nullptr && failing->began + failing->total >= failing->deadline) {
    auto endless = row_from(*failing);
    endless.timeout = held.timeout;
    return endless;
  }
  if (held.gave_up) return row;
  // Errors may be retried where timeouts are not, so their count stands in only for an agent that
  // was seen to retry a timeout, or whose SDK does.
  if (failing != nullptr && failing->attempts >= held.attempts &&
      (held.attempts > 1 || row.timeout_declared))
    take_attempts(*failing, row);
  row.worst_case =
      std::max(held.total, row.attempts * *row.timeout + all_waits(row.backoff, row.attempts));
  row.worst_case_at_least = row.attempts_at_least || row.timeout_at_least;
  // With no timeout in sight, errors are all that shows how it retries.
  if (failing != nullptr && row.timeout_at_least && failing->attempts > row.attempts)
    take_attempts(*failing, row);
  return row;
}

bool outlasts_deadline(const TimeoutRow& row) { return row.began + row.worst_case >= row.deadline; }

// The row of the dependency's worst call.
TimeoutRow worst_row(const std::vector<const ObservedTimeout*>& calls) {
  std::vector<TimeoutRow> rows;
  rows.reserve(calls.size());
  for (const auto* observed : calls) {
    const auto failing = std::ranges::find_if(calls, [&](const ObservedTimeout* other) {
      return !other->held && other->call == observed->call;
    });
    rows.push_back(observed->held ? held_row(*observed, failing == calls.end() ? nullptr : *failing)
                                  : row_from(*observed));
  }
  return std::ranges::max(rows, {}, [](const TimeoutRow& row) {
    return std::tuple(outlasts_deadline(row), row.timeout.has_value(), row.worst_case);
  });
}

std::string product(const TimeoutRow& row) {
  const auto* least = row.attempts_at_least ? "at least " : "";
  const auto attempts = counted(static_cast<std::size_t>(row.attempts), "attempt");
  if (!row.timeout) return fmt::format("{}{} at {}", least, attempts, row.dependency);
  if (row.timeout_at_least)
    return fmt::format("a wait of at least {} at {}", show(*row.timeout), row.dependency);
  if (row.attempts == 1)
    return fmt::format("a timeout of {} at {}", show(*row.timeout), row.dependency);
  return fmt::format("{}{} × {} at {}", least, attempts, show(*row.timeout), row.dependency);
}

// What must be added to the product for it to pass `limit`, so that the sentence adds up.
std::string what_else(const TimeoutRow& row, Duration limit) {
  const int attempts = row.timeout_at_least ? 1 : row.attempts;
  if (attempts * row.timeout.value_or(0us) >= limit) return "";
  std::vector<std::string> parts;
  if (attempts > 1) parts.emplace_back("with the waits between");
  if (row.worst_case < scaled(limit, row.worst_case_at_least ? 0.95 : 1))
    parts.push_back(fmt::format("begun {} into the task", show(row.began)));
  return parts.empty() ? "" : fmt::format(", {},", join(parts, " and "));
}

void name_contradictions(TimeoutMap& map) {
  for (const auto& row : map.dependencies) {
    std::vector<std::string> passed;
    Duration longest{};
    const auto pass = [&](std::string_view name, Duration limit) {
      passed.push_back(fmt::format("{} {}", name, show(limit)));
      longest = std::max(longest, limit);
    };
    if (outlasts_deadline(row)) pass("the task's", row.deadline);
    if (map.own_limit && row.worst_case > *map.own_limit)
      pass("the agent's own limit of", *map.own_limit);
    if (map.visibility && !map.visibility_at_least && row.worst_case > *map.visibility)
      pass("the queue's visibility time of", *map.visibility);
    if (passed.empty()) continue;
    auto text = fmt::format("{}{} cannot fit in {}.", product(row), what_else(row, longest),
                            join(passed, ", nor in "));
    map.contradictions.push_back(text.replace(0, 1, upper(text.substr(0, 1))));
  }
  if (map.visibility && !map.visibility_at_least && *map.visibility < map.deadline)
    map.contradictions.push_back(
        fmt::format("The queue delivers a task again after {}, though a task may take {}.",
                    show(*map.visibility), show(map.deadline)));
}

}  // namespace

std::optional<TimeoutMap> timeout_map(const Timings& timings) {
  std::map<std::string, std::vector<const ObservedTimeout*>> by_dependency;
  std::map<Duration, int> deadlines;
  for (const auto& observed : timings.calls) {
    by_dependency[observed.dependency].push_back(&observed);
    ++deadlines[observed.deadline];
  }
  if (by_dependency.empty()) return std::nullopt;
  TimeoutMap map{.deadline = std::ranges::max_element(deadlines, {},
                                                      [](const auto& one) { return one.second; })
                                 ->first,
                 .own_limit = timings.own_limit,
                 .visibility = timings.visibility ? timings.visibility : timings.undisturbed,
                 .visibility_at_least = !timings.visibility && timings.undisturbed};
  map.dependencies.reserve(by_dependency.size());
  for (const auto& [dependency, calls] : by_dependency)
    map.dependencies.push_back(worst_row(calls));
  name_contradictions(map);
  return map;
}

std::optional<TimeoutMap> timeout_map(const RunResult& run) {
  auto timings = run.exploration ? run.exploration->timings : Timings{};
  for (const auto& experiment : run.experiments) timings.add(experiment.timings);
  return timeout_map(timings);
}

}  // namespace squall::judge
