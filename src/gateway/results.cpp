#include "gateway/results.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "base/words.h"
#include "gateway/log.h"

namespace squall::gateway {

void Results::stopped(const std::string& experiment, const std::string& run,
                      const blast::Stop& stop) {
  const plan::Pairs fields{{"experiment", experiment}, {"run", run}, {"reason", stop.reason}};
  log(stop.abort ? Level::warning : Level::info, stop.abort ? "aborted" : "stopped", fields);
  if (stop.abort)
    webhook_.send("abort", fmt::format("squall: {} {}", experiment, stop.reason), fields);
}

void Results::conclude(const ArmedState& last, TaskSpans spans) {
  judging_[last.run] = last;
  recorder_.conclude(last.run, [this, spans = std::move(spans)](judge::RunResult result) {
    loop_.post([this, spans, result = std::move(result)] {
      exporter_.send(result, spans);
      judged(result);
    });
  });
}

void Results::fetch(const std::shared_ptr<const plan::Plan>& plan, const std::string& run) {
  if (std::exchange(fetching_, true)) return;
  recorder_.fetch(plan, run, [this](std::optional<judge::RunResult> result) {
    loop_.post([this, result = std::move(result)] {
      fetching_ = false;
      if (result) keep(*result);
    });
  });
}

void Results::keep(const judge::RunResult& result) {
  results_.emplace_back(result.run, judge::to_json(result));
  if (results_.size() > limits::kept_results) results_.pop_front();
}

void Results::judged(const judge::RunResult& result) {
  judging_.erase(result.run);
  keep(result);
  const auto& experiment = result.experiments.front();
  auto& counts = counts_[experiment.name];
  ++counts.runs[experiment.status];
  for (const auto& task : experiment.tasks) ++counts.tasks[{task.group, task.verdict}];
  const plan::Pairs fields{{"experiment", experiment.name},
                           {"run", result.run},
                           {"verdict", std::string(word(experiment.verdict))},
                           {"status", std::string(word(experiment.status))},
                           {"reason", experiment.reason},
                           {"stopped_by", experiment.stopped_by}};
  log(Level::info, "finished", fields);
  auto text = fmt::format("squall: {} is {} ({}). {}", experiment.name, word(experiment.status),
                          word(experiment.verdict), experiment.reason);
  for (const auto& note : experiment.notes) text += " " + note;
  webhook_.send("finish", text, fields);
}

Results::Counts Results::counts(const std::string& experiment) const {
  const auto found = counts_.find(experiment);
  return found == counts_.end() ? Counts{} : found->second;
}

const std::string* Results::find(const std::string& run) const {
  const auto found =
      std::ranges::find_if(results_, [&](const auto& kept) { return kept.first == run; });
  return found == results_.end() ? nullptr : &found->second;
}

}  // namespace squall::gateway
