#include "judge/overall.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/limits.h"
#include "judge/control_group.h"
#include "judge/findings.h"
#include "judge/verdict.h"

namespace squall::judge {
namespace {

TaskResult result_of(const TaskFacts& facts, Verdict verdict) {
  TaskResult result{.id = facts.task.id,
                    .group = facts.task.start->group,
                    .variant = facts.task.start->variant,
                    .verdict = verdict,
                    .duration = facts.duration(),
                    .faults_fired = static_cast<int>(facts.task.faults.size()),
                    .trial = facts.trial.start->number,
                    .sent = facts.task.start.at - facts.trial.tasks.front().start.at,
                    .taken_up = taken_up(facts),
                    .skipped = facts.task.close ? facts.task.close->skipped : std::nullopt,
                    .calls = static_cast<int>(facts.task.calls.size()),
                    .live = facts.task.start->live};
  for (const auto& call : facts.task.calls) {
    const auto tokens = call.answer ? call.answer->tokens : 0;
    result.tokens += std::clamp<std::int64_t>(tokens, 0, 1'000'000'000);
    if (call.start->opaque)
      ++result.not_understood;
    else if (call.is(Role::model) && tokens == 0 && call.result() != CallRecord::Result::refused)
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
  const auto outcome = [](const TaskResult& task) {
    return std::tuple(task.group, task.variant.value_or(""), task.verdict);
  };
  std::set<std::tuple<Group, std::string, Verdict>> outcomes;
  if (worst != nullptr) outcomes.insert(outcome(*worst));
  for (std::size_t i = 0; i < all.size(); ++i) {
    auto& task = result.tasks[i];
    const bool dull = task.group == Group::aftermath && task.verdict < Verdict::inconclusive;
    if (&task == worst ||
        (!dull && outcomes.size() < limits::drawn_tasks && outcomes.insert(outcome(task)).second))
      draw(all[i]->facts, task);
  }
}

// A few live tasks that could not be judged decide nothing; a canary that could not be is a gap.
const JudgedTask* deciding(const JudgedTasks& all) {
  const JudgedTask* worst = nullptr;
  const auto rank = [](const TaskResult& task) {
    const bool ignored = task.live && task.verdict == Verdict::inconclusive;
    return std::tuple(!ignored, task.verdict, !task.findings.empty());
  };
  for (const auto* task : all)
    if (task->facts.is(Group::treatment) &&
        (worst == nullptr || rank(task->result) > rank(worst->result)))
      worst = task;
  return worst;
}

// The first gap that belongs to no task, outside the trials of controls.
Timed<history::Gap> gap_in(const Experiment& experiment) {
  if (experiment.gap) return experiment.gap;
  for (const auto& trial : experiment.trials)
    if (trial.start->purpose == Purpose::treatment && trial.unattributed.gap)
      return trial.unattributed.gap;
  return {};
}

bool follows_control(const TaskFacts& facts) {
  return facts.is(Group::aftermath) && facts.trial.start->purpose == Purpose::control;
}

// Without the task that follows a fault, nothing shows that the agent is still fit for work. That
// is held against a worker, and against any agent whose control showed a second task to work.
Timed<history::Gap> aftermath_gap(const JudgedTasks& all) {
  bool checkable = false;
  for (const auto* one : all) {
    const auto& facts = one->facts;
    if (follows_control(facts))
      checkable = !note_on(facts);
    else if (facts.is(Group::aftermath) && facts.task.gap &&
             (checkable || facts.setup.shape == plan::Shape::worker))
      return facts.task.gap;
  }
  return {};
}

Ruling overall(const Experiment& experiment, const JudgedTasks& all,
               const std::optional<Reason>& failed_control, bool any_fails) {
  const auto* worst = deciding(all);
  if (worst != nullptr && worst->result.verdict >= Verdict::inconclusive)
    return {worst->result.verdict, worst->reason};
  if (failed_control && !experiment.damaged_by.empty())
    return inconclusive({.why = Why::damaged_earlier,
                         .subject = experiment.damaged_by,
                         .causes = {*failed_control}});
  if (failed_control) return inconclusive(*failed_control);
  if (const auto gap = gap_in(experiment)) return inconclusive(reason_for(gap));
  if (const auto gap = aftermath_gap(all)) return inconclusive(reason_for(gap));
  if (!experiment.end) return inconclusive({Why::history_ends_early});
  // An abort may be the fault's doing, though no treated task that could be judged shows it.
  const bool aborted = experiment.end->aborted;
  if (worst != nullptr && aborted && !any_fails) return inconclusive({Why::aborted});
  if (worst != nullptr) return {worst->result.verdict, worst->reason};
  for (const auto* task : all)
    if (auto failure = task->result.live || follows_control(task->facts)
                           ? std::nullopt
                           : control_failure(task->facts))
      return inconclusive(*failure);
  return inconclusive({aborted ? Why::aborted_untreated : Why::none_treated});
}

// Whether the reason only says that watching ended, and so suggests nothing to change.
bool is_mere_stop(const Reason& reason) {
  return reason.why == Why::stopped_early || reason.why == Why::lifted_by_stop ||
         (reason.why == Why::gap && reason.quote.empty());
}

// The tasks that met the fault, and the live ones among them that could not be judged.
struct Coverage {
  std::int64_t faulted = 0;
  std::int64_t unjudged = 0;
  const JudgedTask* example = nullptr;  // the first unjudged one, unless a later one says more

  Reason as(Why why, std::int64_t count) const {
    return {.why = why,
            .subject = example->result.id,
            .count = count,
            .limit = faulted,
            .causes = {example->reason}};
  }
};

Coverage coverage_of(const JudgedTasks& all) {
  Coverage coverage;
  for (const auto* task : all) {
    if (!task->facts.is(Group::treatment) || task->result.faults_fired == 0) continue;
    ++coverage.faulted;
    if (!task->result.live || task->result.verdict != Verdict::inconclusive) continue;
    ++coverage.unjudged;
    if (coverage.example == nullptr ||
        (is_mere_stop(coverage.example->reason) && !is_mere_stop(task->reason)))
      coverage.example = task;
  }
  return coverage;
}

// Why the live tasks that went as expected do not make a pass.
std::optional<Reason> doubt_about_live_tasks(JudgedTasks tasks, const Coverage& coverage) {
  std::erase_if(tasks, [](const JudgedTask* task) {
    return !task->facts.is(Group::control) || !task->result.live || unjudgeable(task->facts);
  });
  std::ranges::sort(tasks, {}, [](const JudgedTask* one) { return one->facts.task.close.seq; });
  ControlGroup controls;
  for (const auto* control : tasks) controls.add(control->result.verdict);
  if (const auto how = controls.failing())
    return Reason{.why = Why::control_group_failing, .causes = {*how}};
  if (coverage.unjudged * 10 <= coverage.faulted) return std::nullopt;
  return coverage.as(Why::too_few_judged, coverage.faulted - coverage.unjudged);
}

}  // namespace

JudgedTask::JudgedTask(const TaskFacts& of, Ruling ruling)
    : facts(of), reason(std::move(ruling.reason)), result(result_of(of, ruling.verdict)) {}

Judgement judge_overall(const history::Setup& setup, const Experiment& experiment,
                        const JudgedTasks& all, const std::optional<Reason>& control_failure) {
  Judgement judgement{setup};
  auto& result = judgement.result;
  result = {.name = setup.name,
            .question = setup.question,
            .fingerprint = setup.fingerprint,
            .expect = setup.expect,
            .deadline = setup.deadline,
            .objective = setup.objective,
            .under_load = setup.load_per_second.has_value() && !setup.gateway,
            .incomplete = !experiment.end || gap_in(experiment),
            .seed = setup.seed,
            .trials = setup.trials,
            .stopped_by = experiment.end ? experiment.end->stopped_by : ""};
  for (const auto& fault : setup.faults) result.faults.push_back(fault.description);
  for (const auto& trial : experiment.trials)
    result.faults_fired += static_cast<int>(trial.unattributed.faults.size());
  bool open = false;
  // An expected bad verdict must not hide a gap, or a canary that could not be judged.
  bool in_doubt = result.incomplete;
  for (const auto* judged : all) {
    const auto& task = result.tasks.emplace_back(judged->result);
    judgement.task_reasons.push_back(judged->reason);
    result.faults_fired += task.faults_fired;
    if (judged->timings) result.timings.add(*judged->timings);
    if (auto note = follows_control(judged->facts) ? note_on(judged->facts) : std::nullopt)
      result.notes.push_back(std::move(*note));
    open = open || result.fails(task);
    in_doubt = in_doubt || (task.group == Group::treatment && !task.live &&
                            task.verdict == Verdict::inconclusive);
  }
  result.findings = merged_findings(result.tasks);

  auto ruling = overall(experiment, all, control_failure, open);
  const auto coverage = coverage_of(all);
  if (!open && coverage.unjudged < coverage.faulted)
    if (auto doubt = doubt_about_live_tasks(all, coverage)) ruling = inconclusive(*doubt);
  judgement.reason = std::move(ruling.reason);
  result.verdict = ruling.verdict;
  const bool decided = result.verdict != Verdict::inconclusive;
  result.status = open                   ? Status::open
                  : decided && !in_doubt ? Status::passed
                                         : Status::inconclusive;
  if (decided && coverage.unjudged > 0)
    judgement.note = coverage.as(Why::some_not_judged, coverage.unjudged);
  draw_chosen(all, result);
  if (result.under_load || setup.gateway) result.comparison = compare(result.tasks);
  return judgement;
}

}  // namespace squall::judge
