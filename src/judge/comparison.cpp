#include "judge/overall.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/statistics.h"

namespace squall::judge {
namespace {

// With fewer, even no bad task at all leaves a rate above one in ten plausible.
constexpr int enough_tasks = 35;

GroupSummary summarize(const std::vector<TaskResult>& tasks, Group group) {
  GroupSummary summary;
  std::vector<Duration> durations;
  for (const auto& task : tasks) {
    // A later control is one task with no load, run for another purpose.
    if (task.group != group || (group == Group::control && task.trial > 0)) continue;
    ++summary.tasks;
    if (task.verdict == Verdict::inconclusive) continue;
    ++summary.judged;
    summary.bad += task.verdict > Verdict::inconclusive ? 1 : 0;
    summary.calls_per_task += task.calls;
    summary.tokens_per_task += static_cast<double>(task.tokens);
    durations.push_back(task.duration);
  }
  if (durations.empty()) return summary;
  summary.calls_per_task /= summary.judged;
  summary.tokens_per_task /= summary.judged;
  std::tie(summary.bad_low, summary.bad_high) = wilson(summary.bad, summary.judged);
  std::ranges::sort(durations);
  const auto nearest_rank = [&](std::size_t percent) {
    return durations[(durations.size() * percent + 99) / 100 - 1];
  };
  summary.p50 = nearest_rank(50);
  summary.p95 = nearest_rank(95);
  summary.p99 = nearest_rank(99);
  return summary;
}

}  // namespace

Comparison compare(const std::vector<TaskResult>& tasks) {
  Comparison comparison{summarize(tasks, Group::control), summarize(tasks, Group::treatment)};
  const auto& [control, treated] = std::tie(comparison.control, comparison.treatment);
  if (treated.judged == 0 || control.judged == 0)
    comparison.note = fmt::format("Too few tasks to compare: no {} task could be judged.",
                                  treated.judged == 0 ? "treated" : "control");
  else if (treated.bad_low <= control.bad_high &&
           std::min(treated.judged, control.judged) < enough_tasks)
    comparison.note = fmt::format(
        "Too few tasks to tell the groups apart: with {} treated, up to {:.0f}% of tasks could go "
        "bad under this fault.",
        treated.judged, treated.bad_high * 100);
  return comparison;
}

}  // namespace squall::judge
