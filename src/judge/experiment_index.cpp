#include "judge/experiment_index.h"

#include <fmt/core.h>

#include <algorithm>

#include "judge/findings.h"

namespace squall::judge {
namespace {

using history::Setup;
using Purpose = history::TrialStart::Purpose;

std::optional<Ruling> failure_of(const TaskFacts& control) {
  auto failure = control_failure(control);
  if (failure) failure->reason = "the control, with no fault, failed: " + failure->reason;
  return failure;
}

}  // namespace

ExperimentIndex::ExperimentIndex(const Setup& setup, const history::Events& events)
    : setup_(setup), experiment_(sort_events(setup, events)) {
  for (const auto& trial : experiment_.trials)
    if (trial.start->purpose == Purpose::control || setup.gateway) learn_controls(trial);
  for (const auto& trial : experiment_.trials) trials_.push_back(cases_of(setup, trial, baseline_));
  for (std::size_t i = 0; i < trials_.size(); ++i) hear_controls(i);
  if (setup.gateway && !trials_.empty()) hear_live_controls();
}

std::vector<Judged> ExperimentIndex::judge_all() const {
  std::vector<Judged> all;
  for (std::size_t trial = 0; trial < trials_.size(); ++trial) judge_trial(trial, all);
  return all;
}

NextStep ExperimentIndex::wanted() const {
  NextStep wanted{.control_failed = control_failure_.has_value()};
  if (trials_.empty()) return wanted;
  for (const auto& c : trials_.back()) {
    if (c.wants_verify()) wanted.verify.push_back(c.task.id);
    if (c.is(Group::treatment) && !unjudgeable(c) && rule_on(c).state_may_explain)
      wanted.recheck = !rechecked_;
    if (c.is(Group::aftermath) && c.ending.at && c.task.exits.empty() && worker_pinned(c))
      wanted.probe = true;
  }
  return wanted;
}

void ExperimentIndex::learn_controls(const Trial& trial) {
  const Baseline none;
  for (const auto& c : cases_of(setup_, trial, none))
    if (c.is(Group::control) && c.claims(Claim::success)) learn_from(c, baseline_);
}

void ExperimentIndex::hear_controls(std::size_t index) {
  const auto& trial = experiment_.trials[index];
  const auto purpose = trial.start->purpose;
  if (purpose == Purpose::treatment) return;
  std::optional<Ruling> failure;
  if (const auto& gap = trial.unattributed.gap)
    failure = {Verdict::inconclusive, gap->reason, gap->advice};
  for (const auto& c : trials_[index]) {
    if (purpose == Purpose::control) controls_.push_back(&c);
    if (!failure) failure = failure_of(c);
  }
  if (purpose == Purpose::control) control_failure_ = failure;
  if (purpose == Purpose::recheck) {
    rechecked_ = true;
    recheck_failure_ = failure;
  }
  if (purpose == Purpose::probe && failure) excused_trials_.insert(index - 1);
}

// Some live tasks fail with no fault; but if none succeeds, squall is misreading the agent.
void ExperimentIndex::hear_live_controls() {
  int failed = 0;
  for (const auto& c : trials_.front()) {
    if (!c.is(Group::control) || !c.task.start->live || unjudgeable(c)) continue;
    if (c.claims(Claim::success)) return live_control_failure_.reset();
    if (++failed == 3) live_control_failure_ = failure_of(c);
  }
}

// On the gateway, the control canary that follows a treated one is its second control.
std::optional<Ruling> ExperimentIndex::second_control_failure(const TaskFacts& treated) const {
  if (!setup_.gateway || treated.task.start->live) return recheck_failure_;
  for (const auto& c : trials_.front())
    if (c.is(Group::control) && !c.task.start->live && c.task.start.seq > treated.task.start.seq &&
        !unjudgeable(c))
      return failure_of(c);
  return std::nullopt;
}

Judged ExperimentIndex::judge_treated(const TaskFacts& c,
                                      const std::optional<Ruling>& no_baseline) const {
  if (no_baseline) return {&c, *no_baseline};
  if (auto ruling = unjudgeable(c)) return {&c, *ruling};
  auto ruling = rule_on(c);
  if (ruling.state_may_explain && second_control_failure(c))
    return {
        &c,
        {Verdict::inconclusive,
         fmt::format("{}; but a second control failed too, so state left by an earlier trial may "
                     "be the cause",
                     ruling.reason),
         setup_.declares_reset
             ? "Make `task.reset` clear all that a task leaves behind."
             : "Add under `task` a command that clears that state:\n  reset: ./reset-state.sh"}};
  return {&c, std::move(ruling), findings_of(c), true};
}

void ExperimentIndex::judge_trial(std::size_t index, std::vector<Judged>& all) const {
  std::vector<const TaskFacts*> treated;
  std::size_t last = 0;
  std::vector<Finding> of_trial;
  // On the gateway each treated canary follows a control canary of its own.
  auto no_baseline = control_failure_;
  bool any_judgeable = false;
  for (const auto& c : trials_[index]) {
    if (c.is(Group::treatment)) {
      treated.push_back(&c);
      last = all.size();
      all.push_back(judge_treated(c, c.task.start->live ? live_control_failure_ : no_baseline));
      any_judgeable = any_judgeable || all.back().judgeable;
      continue;
    }
    all.push_back({&c, unjudgeable(c).value_or(rule_on(c))});
    if (setup_.gateway && c.is(Group::control) && !c.task.start->live) no_baseline = failure_of(c);
    if (auto pinned = c.is(Group::aftermath) ? worker_pinned(c) : std::nullopt;
        pinned && !excused_trials_.contains(index))
      of_trial.push_back(std::move(*pinned));
  }
  if (!any_judgeable) return;
  if (auto backlog = backlog_growth(treated, controls_)) of_trial.push_back(std::move(*backlog));
  std::ranges::move(findings_of_unattributed(*treated.back()), std::back_inserter(of_trial));
  std::ranges::move(of_trial, std::back_inserter(all[last].findings));
}

}  // namespace squall::judge
