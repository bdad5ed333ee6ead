#include <fmt/core.h>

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

std::optional<std::string> what_is_bad(const TaskFacts& c) {
  for (const auto& attempts : c.attempts)
    if (attempts.count() > attempts.budget)
      return fmt::format("tried {} more than {} times", attempts.first().start->name.text(),
                         attempts.budget);
  if (c.task.gap && c.task.gap->kind != history::Gap::Kind::caller_left) return std::nullopt;
  if (c.task.close && c.task.close->cut_short && c.task.start->fronted && !c.task.faults.empty())
    return "kept its caller waiting until they gave up";
  const bool over = c.task.close && !c.task.close->cut_short;
  if (!over && c.effects.first(&EffectCount::too_often) == nullptr) return std::nullopt;
  const auto ruling = rule_on(c);
  if (c.ending.at && ruling.verdict <= Verdict::inconclusive) return std::nullopt;
  return fmt::format("is {}: {}",
                     ruling.verdict == Verdict::inconclusive ? "silent" : word(ruling.verdict),
                     ruling.reason);
}

}  // namespace

Triage triage(const history::Setup& setup, const history::Events& task,
              const history::Events& control) {
  const auto events = as_one_trial(control, task);
  const auto experiment = sort_events(setup, events);
  const auto& trial = experiment.trials.front();
  if (trial.tasks.empty()) return {};
  Baseline baseline;
  if (!control.empty()) learn_from(cases_of(setup, trial, Baseline{}).front(), baseline);
  const auto cases = cases_of(setup, trial, baseline);
  const auto& c = cases.back();
  if (c.wants_verify()) return {.wants_verify = true};
  const auto obstacle = unjudgeable(c);
  const auto ruling = rule_on(c);
  if (c.task.start->group == Group::control)
    return {.failed_control = control_failure(c).has_value(),
            .live_control =
                c.task.start->live && !obstacle ? std::optional(ruling.verdict) : std::nullopt};
  Triage triage{.wants_recheck = ruling.state_may_explain, .bad = what_is_bad(c)};
  if (!c.task.close || c.task.faults.empty()) return triage;
  triage.faulted_for = c.ending.at ? c.duration() : 0us;
  if (c.task.start->live && (obstacle || ruling.verdict == Verdict::inconclusive))
    triage.unjudged = "could not be judged: " + obstacle.value_or(ruling).reason;
  return triage;
}

}  // namespace squall::judge
