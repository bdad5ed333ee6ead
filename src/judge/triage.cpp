#include <algorithm>

#include "base/words.h"
#include "judge/judge.h"
#include "judge/verdict.h"

namespace squall::judge {
namespace {

history::Events as_one_trial(const history::Events& control, const history::Events& task) {
  history::Events events{{.body = history::TrialStart{}}};
  events.insert(events.end(), control.begin(), control.end());
  events.insert(events.end(), task.begin(), task.end());
  std::uint64_t seq = 0;
  for (auto& event : events) event.seq = ++seq;
  return events;
}

std::optional<Reason> what_is_bad(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts)
    if (attempts.count() > attempts.budget)
      return Reason{Why::over_retry_budget, attempts.first().name(), attempts.count(),
                    attempts.budget};
  if (facts.task.gap && facts.task.gap->kind != history::Gap::Kind::caller_left)
    return std::nullopt;
  if (facts.task.close && facts.task.close->cut_short && facts.task.start->fronted &&
      !facts.task.faults.empty())
    return Reason{Why::caller_gave_up};
  const bool over = facts.task.close && !facts.task.close->cut_short;
  if (!over && !facts.effects.any(&EffectCount::too_often)) return std::nullopt;
  const auto ruling = rule_on(facts);
  if (facts.ending.at && ruling.verdict <= Verdict::inconclusive) return std::nullopt;
  const auto name = ruling.verdict == Verdict::inconclusive ? "silent" : word(ruling.verdict);
  return Reason{.why = Why::bad_verdict, .subject = std::string(name), .causes = {ruling.reason}};
}

}  // namespace

Triage triage(const history::Setup& setup, const history::Events& task,
              const history::Events& control) {
  const auto events = as_one_trial(control, task);
  const auto experiment = sort_events(setup, events);
  const auto& trial = experiment.trials.front();
  if (trial.tasks.empty()) return {};
  const auto baseline = control.empty() ? Baseline{} : baseline_of(setup, {&trial});
  const auto tasks = facts_of(setup, trial, baseline);
  const auto& facts = tasks.back();
  if (facts.wants_verify()) return {.verify = verify_request(facts)};
  const auto obstacle = unjudgeable(facts);
  const auto ruling = rule_on(facts);
  if (facts.is(Group::control))
    return {.failed_control = control_failure(facts).has_value(),
            .live_control =
                facts.task.start->live && !obstacle ? std::optional(ruling.verdict) : std::nullopt};
  Triage triage{.wants_recheck = needs_second_control(ruling) || depends_on_controls(facts),
                .bad = what_is_bad(facts)};
  if (!facts.task.close || facts.task.faults.empty()) return triage;
  triage.faulted_for = facts.ending.at ? facts.duration() : 0us;
  if (facts.task.start->live && (obstacle || ruling.verdict == Verdict::inconclusive))
    triage.unjudged = {.why = Why::not_judged, .causes = {obstacle.value_or(ruling.reason)}};
  return triage;
}

Triage triage_so_far(const history::Setup& setup, history::Events task,
                     const history::Events& control) {
  const auto events = as_one_trial({}, task);
  const auto experiment = sort_events(setup, events);
  const Baseline none;
  const auto tasks = facts_of(setup, experiment.trials.front(), none);
  const auto is_open = [](const CallRecord& call) { return !call.end; };
  if (tasks.empty() || !tasks.back().ending.at ||
      std::ranges::any_of(tasks.back().task.calls, is_open))
    return {};
  auto close = task.back();
  close.body = history::TaskClose{.settled = true};
  task.push_back(std::move(close));
  const auto closed = triage(setup, task, control);
  return {.bad = closed.bad, .unjudged = closed.unjudged};
}

}  // namespace squall::judge
