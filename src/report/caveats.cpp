#include "report/caveats.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace squall::report {
namespace {

// All that the caveats ask of one task.
struct TaskTraits {
  TaskTraits(const judge::TaskResult& task, int first_trial)
      : unjudged(task.group == judge::Group::treatment &&
                 task.verdict == judge::Verdict::inconclusive),
        unread(task.not_understood > 0),
        live(task.live),
        // The first trial is the control, whose aftermath follows no fault.
        after_fault(task.group == judge::Group::aftermath && task.trial != first_trial),
        drawn(!task.marks.empty()),
        wrote(std::ranges::any_of(task.marks, &judge::Mark::effect)) {}

  auto key() const { return std::tuple(unjudged, unread, live, after_fault, drawn, wrote); }

  bool unjudged, unread, live, after_fault, drawn, wrote;
};

}  // namespace

Caveats caveats_of(const judge::ExperimentResult& experiment) {
  Caveats caveats;
  for (const auto& finding : experiment.findings)
    if (finding.severity == judge::Severity::warning &&
        std::ranges::count(caveats.warnings, finding.id) == 0)
      caveats.warnings.push_back(finding.id);
  const auto& tasks = experiment.tasks;
  if (tasks.empty()) return caveats;
  const auto any = [&](bool TaskTraits::* trait) {
    return std::ranges::any_of(
        tasks, [&](const auto& task) { return TaskTraits(task, tasks.front().trial).*trait; });
  };
  caveats.place = !experiment.on_gateway() ? "staging"
                  : any(&TaskTraits::live) ? "production, on live tasks"
                                           : "production, canaries only";
  const auto unseen_if = [&](bool condition, const char* what) {
    if (condition) caveats.unseen.emplace_back(what);
  };
  unseen_if(experiment.incomplete, "part of the history");
  unseen_if(any(&TaskTraits::unjudged), "how some treated tasks ended");
  unseen_if(any(&TaskTraits::unread), "what some calls meant");
  unseen_if(any(&TaskTraits::drawn) && !any(&TaskTraits::wrote),
            "any call that counts as an effect");
  unseen_if(experiment.on_gateway(), "the agent's logs");
  unseen_if(!any(&TaskTraits::after_fault), "lasting damage");
  caveats.unseen.emplace_back("work that bypasses squall");
  return caveats;
}

std::vector<judge::TaskResult> sample_tasks(const judge::ExperimentResult& experiment) {
  std::vector<judge::TaskResult> samples;
  std::set<decltype(std::declval<TaskTraits>().key())> seen;
  for (const auto& task : experiment.tasks) {
    const TaskTraits traits(task, experiment.tasks.front().trial);
    if (!seen.insert(traits.key()).second) continue;
    samples.push_back({.group = task.group,
                       .verdict = task.verdict,
                       .trial = task.trial,
                       .not_understood = task.not_understood,
                       .live = task.live});
    if (traits.drawn) samples.back().marks.push_back({.effect = traits.wrote});
  }
  return samples;
}

}  // namespace squall::report
