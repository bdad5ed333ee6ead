#include "judge/findings.h"

namespace squall::judge {
namespace {

struct Sample {
  Duration sent;
  Duration waited;
};

Sample median(std::vector<Sample> samples) {
  const auto middle = samples.size() / 2;
  const auto sent = samples[middle].sent;
  std::ranges::sort(samples, {}, &Sample::waited);
  return {sent, samples[middle].waited};
}

// Tasks a second by which the backlog grows. A slower agent has more in flight, but that levels
// off; only where each task waits longer than the one before does work arrive faster than it
// leaves.
std::optional<double> growth(const std::vector<const TaskFacts*>& tasks) {
  if (tasks.size() < 3) return std::nullopt;
  const auto& setup = tasks.front()->setup;
  const double rate = *setup.load_per_second;
  std::vector<Sample> samples;
  for (const auto* facts : tasks)
    if (const auto waited = taken_up(*facts)) samples.push_back({facts->task.start.at, *waited});
  const auto left_behind =
      static_cast<double>(tasks.size() - samples.size()) / static_cast<double>(tasks.size());
  if (samples.size() >= 3) {
    const auto third = std::ssize(samples) / 3;
    const auto early = median({samples.begin(), samples.begin() + third});
    const auto middle = median({samples.begin() + third, samples.end() - third});
    const auto late = median({samples.end() - third, samples.end()});
    const auto slope = [](Sample from, Sample to) {
      return seconds(to.waited - from.waited) / std::max(seconds(to.sent - from.sent), 1e-6);
    };
    const double overall = slope(early, late);
    const bool piles_up = seconds(late.waited - early.waited) >= std::max(1 / rate, 0.3);
    if (piles_up && overall >= 0.2 && slope(middle, late) >= 0.1)
      return rate * overall / (1 + overall);
  }
  if (left_behind >= 0.5 && !taken_up(*tasks.back())) return rate * left_behind;
  return std::nullopt;
}

}  // namespace

std::optional<Duration> taken_up(const TaskFacts& facts) {
  if (facts.setup.shape != plan::Shape::worker)
    return facts.ending.at ? std::optional(facts.duration()) : std::nullopt;
  return facts.task.steps.empty()
             ? std::nullopt
             : std::optional(facts.task.steps.front().at - facts.task.start.at);
}

Found backlog_growth(const std::vector<const TaskFacts*>& treated,
                     const std::vector<const TaskFacts*>& control) {
  if (treated.empty() || !treated.front()->setup.load_per_second) return std::nullopt;
  const auto rate = growth(treated);
  if (!rate || growth(control)) return std::nullopt;
  const auto& setup = treated.front()->setup;
  Finding finding{
      .id = "backlog-growth",
      .summary = fmt::format("the backlog grew by {:.2g} tasks a second, of {:.3g} sent; with no "
                             "fault it did not grow",
                             *rate, *setup.load_per_second),
      .fix =
          "Work on more tasks at once, or reject and report those that cannot meet their deadline.",
      .evidence = {treated.front()->task.start.seq, treated.back()->task.start.seq}};
  if (!setup.queue_dependency.empty()) finding.dependency = setup.queue_dependency;
  return finding;
}

}  // namespace squall::judge
