#include "judge/overall.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "base/words.h"
#include "judge/comparison.h"
#include "judge/control_group.h"
#include "judge/findings.h"
#include "judge/timeline.h"
#include "judge/verdict.h"

namespace squall::judge {
namespace {

using history::Setup;
using history::TrialStart;

std::string sentence(const Setup& setup, const Ruling& ruling) {
  auto text = ruling.reason;
  const auto first = text.substr(0, text.find(' '));
  const bool is_name = first == "squall" || std::ranges::count(setup.dependencies, first,
                                                               &history::DependencySetup::name) > 0;
  if (!is_name) text.replace(0, 1, upper(text.substr(0, 1)));
  return fmt::format(fmt::runtime(ruling.verdict == Verdict::hung ? "{} at the deadline of {}."
                                                                  : "{} (deadline {})."),
                     text, show(setup.deadline));
}

TaskResult result_of(const TaskFacts& facts, const Ruling& ruling) {
  TaskResult result{.id = facts.task.id,
                    .group = facts.task.start->group,
                    .variant = facts.task.start->variant,
                    .verdict = ruling.verdict,
                    .reason = sentence(facts.setup, ruling),
                    .duration = facts.duration(),
                    .faults_fired = static_cast<int>(facts.task.faults.size()),
                    .trial = facts.trial.start->number,
                    .sent = facts.task.start.at - facts.trial.tasks.front().start.at,
                    .taken_up = taken_up(facts),
                    .calls = static_cast<int>(facts.task.calls.size()),
                    .live = facts.task.start->live};
  for (const auto& call : facts.task.calls) {
    const auto tokens = call.answer ? call.answer->tokens : 0;
    result.tokens += std::clamp<std::int64_t>(tokens, 0, 1'000'000'000);
    if (call.start->opaque)
      ++result.not_understood;
    else if (call.start->role == history::Role::model && tokens == 0 &&
             call.result() != CallRecord::Result::refused)
      ++result.uncounted;
  }
  return result;
}

std::vector<Finding> merged_findings(const std::vector<TaskResult>& tasks) {
  std::vector<Finding> merged;
  for (const auto severity : {Severity::error, Severity::warning}) {
    for (const auto& task : tasks) {
      for (const auto& finding : task.findings) {
        if (finding.severity != severity) continue;
        const auto same = std::ranges::find_if(merged, [&](const Finding& other) {
          return other.id == finding.id && other.dependency == finding.dependency;
        });
        if (same == merged.end())
          merged.push_back(finding);
        else
          ++same->count;
      }
    }
  }
  return merged;
}

// The first control, the task that decided the verdict, and one of each other outcome.
void draw_chosen(const JudgedTasks& all, ExperimentResult& result) {
  const auto* worst = result.worst_task();
  std::set<std::string> outcomes;
  const auto outcome = [](const TaskResult& task) {
    return fmt::format("{} {} {}", static_cast<int>(task.group), task.variant.value_or(""),
                       static_cast<int>(task.verdict));
  };
  if (worst != nullptr) outcomes.insert(outcome(*worst));
  for (std::size_t i = 0; i < all.size(); ++i) {
    auto& task = result.tasks[i];
    const bool dull = task.group == Group::aftermath && task.verdict < Verdict::inconclusive;
    if (&task == worst ||
        (!dull && outcomes.size() < limits::drawn_tasks && outcomes.insert(outcome(task)).second))
      draw(*all[i]->facts, task);
  }
}

// A few live tasks that could not be judged decide nothing; a canary that could not be is a gap.
const JudgedTask* deciding(const JudgedTasks& all) {
  const JudgedTask* worst = nullptr;
  const auto rank = [](const JudgedTask* judged) {
    const bool ignored =
        judged->facts->task.start->live && judged->ruling.verdict == Verdict::inconclusive;
    return std::tuple(!ignored, judged->ruling.verdict, !judged->result.findings.empty());
  };
  for (const auto* judged : all)
    if (judged->facts->is(Group::treatment) && (worst == nullptr || rank(judged) > rank(worst)))
      worst = judged;
  return worst;
}

// What went wrong may be the fault's doing, though no treated task that could be judged shows it.
Ruling after_abort(bool any_treated) {
  return {Verdict::inconclusive,
          any_treated ? "the experiment was aborted, though no treated task was seen to fail"
                      : "the experiment was aborted before a task was treated",
          "Find out why. If the fault caused it, the harm reaches further than the treated tasks "
          "show. If not, arm the experiment again once all is well."};
}

Ruling overall(const Experiment& experiment, const JudgedTasks& all,
               const std::optional<Ruling>& control_failure, bool any_fails) {
  const auto* worst = deciding(all);
  if (worst != nullptr && worst->ruling.verdict >= Verdict::inconclusive) return worst->ruling;
  if (control_failure) return *control_failure;
  auto gap = experiment.gap;
  for (const auto& trial : experiment.trials)
    if (!gap && trial.start->purpose == TrialStart::Purpose::treatment)
      gap = trial.unattributed.gap;
  // Without the task that follows a fault, nothing shows that a worker is still fit for work.
  for (const auto* judged : all)
    if (!gap && judged->facts->is(Group::aftermath) &&
        judged->facts->setup.shape == plan::Shape::worker)
      gap = judged->facts->task.gap;
  if (gap) return {Verdict::inconclusive, gap->reason, gap->advice};
  if (!experiment.end)
    return {Verdict::inconclusive, "the history has a gap: it stops before the experiment's end",
            "Run the experiment again."};
  const bool aborted = experiment.end->aborted;
  if (worst != nullptr) return aborted && !any_fails ? after_abort(true) : worst->ruling;
  for (const auto* judged : all)
    if (const auto failure =
            judged->facts->task.start->live ? std::nullopt : failed_control(*judged->facts))
      return *failure;
  if (aborted) return after_abort(false);
  return {Verdict::inconclusive, "no task was treated",
          "Raise `percent` or `duration`; `squall arm --dry-run` shows the share of calls that "
          "carry a key."};
}

// The tasks that met the fault, and the live ones among them that could not be judged.
struct Coverage {
  std::size_t faulted = 0;
  std::size_t unjudged = 0;
  const JudgedTask* example = nullptr;  // one with advice, where any has it

  bool is_enough() const { return unjudged * 10 <= faulted; }
};

Coverage coverage_of(const JudgedTasks& all) {
  Coverage coverage;
  for (const auto* judged : all) {
    if (!judged->facts->is(Group::treatment) || judged->facts->task.faults.empty()) continue;
    ++coverage.faulted;
    if (!judged->facts->task.start->live || judged->ruling.verdict != Verdict::inconclusive)
      continue;
    ++coverage.unjudged;
    if (coverage.example == nullptr ||
        (coverage.example->ruling.advice.empty() && !judged->ruling.advice.empty()))
      coverage.example = judged;
  }
  return coverage;
}

ControlGroup live_controls(const JudgedTasks& all) {
  std::vector<const JudgedTask*> controls;
  for (const auto* judged : all)
    if (judged->facts->is(Group::control) && judged->facts->task.start->live &&
        !unjudgeable(*judged->facts))
      controls.push_back(judged);
  std::ranges::sort(controls, {}, [](const JudgedTask* one) { return one->facts->task.close.seq; });
  ControlGroup group;
  for (const auto* control : controls) group.add(control->ruling.verdict);
  return group;
}

// Why the live tasks that went as expected do not make a pass.
std::optional<Ruling> doubt_about_live_tasks(const JudgedTasks& all, const Coverage& coverage) {
  if (const auto how = live_controls(all).failing())
    return Ruling{Verdict::inconclusive, "the control group is failing with no fault: " + *how,
                  "Find out why. If the fault caused it, the harm reaches beyond the treated "
                  "tasks. If not, mend the agent or the `task` section, and arm again."};
  if (coverage.is_enough()) return std::nullopt;
  const auto& [facts, ruling] = std::tie(coverage.example->facts, coverage.example->ruling);
  return Ruling{Verdict::inconclusive,
                fmt::format("only {} of the {} that met the fault could be judged, and a pass "
                            "needs nine in ten; of {}: {}",
                            coverage.faulted - coverage.unjudged, counted(coverage.faulted, "task"),
                            facts->task.id, ruling.reason),
                ruling.advice.empty() ? "Arm it again, and let its tasks end before it stops."
                                      : ruling.advice};
}

void note_unjudged(const Coverage& coverage, ExperimentResult& result) {
  if (coverage.unjudged == 0) return;
  const auto& example = *coverage.example;
  result.notes.push_back(fmt::format(
      "The verdict leaves out {} of the {} that met the fault, which could not be judged. Of {}: "
      "{}.",
      coverage.unjudged, counted(coverage.faulted, "task"), example.facts->task.id,
      example.ruling.reason));
  if (result.advice.empty() && result.findings.empty()) result.advice = example.ruling.advice;
}

}  // namespace

JudgedTask::JudgedTask(const TaskFacts& of, Ruling ruled)
    : facts(&of), ruling(std::move(ruled)), result(result_of(of, ruling)) {}

ExperimentResult overall_result(const Setup& setup, const Experiment& experiment,
                                const JudgedTasks& all,
                                const std::optional<Ruling>& control_failure) {
  ExperimentResult result{.name = setup.name,
                          .question = setup.question,
                          .fingerprint = setup.fingerprint,
                          .expect = setup.expect,
                          .deadline = setup.deadline,
                          .objective = setup.objective,
                          .under_load = setup.load_per_second.has_value() && !setup.gateway,
                          .seed = setup.seed,
                          .trials = setup.trials};
  for (const auto& fault : setup.faults) result.faults.push_back(fault.description);
  for (const auto* judged : all) {
    result.tasks.push_back(judged->result);
    result.faults_fired += result.tasks.back().faults_fired;
    if (judged->timings) result.timings.add(*judged->timings);
  }
  for (const auto& trial : experiment.trials)
    result.faults_fired += static_cast<int>(trial.unattributed.faults.size());
  result.findings = merged_findings(result.tasks);
  const bool open =
      std::ranges::any_of(result.tasks, [&](const auto& task) { return result.fails(task); });
  auto ruling = overall(experiment, all, control_failure, open);
  const auto coverage = coverage_of(all);
  if (!open && coverage.unjudged < coverage.faulted)
    ruling = doubt_about_live_tasks(all, coverage).value_or(ruling);
  result.verdict = ruling.verdict;
  result.reason = sentence(setup, ruling);
  result.advice = ruling.advice;
  if (result.verdict != Verdict::inconclusive) note_unjudged(coverage, result);
  // A finding's fix says more than a bad verdict's.
  if (result.verdict != Verdict::inconclusive && !result.findings.empty()) result.advice.clear();
  draw_chosen(all, result);
  if (result.under_load || setup.gateway) result.comparison = compare(result.tasks);
  if (const auto& end = experiment.end) result.stopped_by = end->stopped_by;

  result.status = open                                      ? Status::open
                  : result.verdict == Verdict::inconclusive ? Status::inconclusive
                                                            : Status::passed;
  // An expected bad verdict must not hide a gap, or a canary that could not be judged.
  result.incomplete =
      !experiment.end || experiment.gap ||
      std::ranges::any_of(experiment.trials, [](const Trial& trial) {
        return trial.start->purpose == TrialStart::Purpose::treatment && trial.unattributed.gap;
      });
  if (result.status == Status::passed &&
      (result.incomplete || std::ranges::any_of(result.tasks, [](const TaskResult& task) {
         return task.group == Group::treatment && !task.live &&
                task.verdict == Verdict::inconclusive;
       })))
    result.status = Status::inconclusive;
  return result;
}

}  // namespace squall::judge
