
#include <algorithm>
#include <tuple>

#include "judge/judgement.h"

namespace squall::judge {

bool ExperimentResult::fails(const TaskResult& task) const {
  if (task.group != Group::treatment) return false;
  const bool unexpected = task.verdict != Verdict::inconclusive &&
                          std::ranges::find(expect, task.verdict) == expect.end();
  return unexpected || std::ranges::any_of(task.findings, [](const Finding& finding) {
           return finding.severity == Severity::error;
         });
}

const TaskResult* ExperimentResult::worst_task() const {
  const auto rank = [&](const TaskResult& task) {
    return std::tuple(task.group == Group::treatment, task.verdict == verdict, task.verdict,
                      fails(task), task.findings.size());
  };
  const auto worst = std::ranges::max_element(tasks, {}, rank);
  return worst == tasks.end() ? nullptr : &*worst;
}

const history::DependencySetup* dependency_of(const history::Setup& setup, std::string_view call) {
  const auto found = std::ranges::find(setup.dependencies, call.substr(0, call.find(' ')),
                                       &history::DependencySetup::name);
  return found == setup.dependencies.end() ? nullptr : &*found;
}

}  // namespace squall::judge
