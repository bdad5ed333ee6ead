#include "judge/judge.h"

#include <algorithm>

#include "base/words.h"
#include "judge/findings.h"
#include "judge/inferred_effects.h"
#include "judge/verdict.h"

namespace squall::judge {

VerifyRequest verify_request(const TaskFacts& facts) {
  return {facts.task.id, std::string(word(facts.ending.claim)),
          facts.task.transcript ? facts.task.transcript->answer : ""};
}

NextStep Judge::wanted() {
  catch_up();
  NextStep wanted{.control_failed = controls_.failure.has_value()};
  if (trials_.empty() || sorter_.experiment().trials.back().start->purpose == Purpose::fallback)
    return wanted;
  for (const auto& facts : trials_.back().facts) {
    if (facts.wants_verify()) wanted.verify.push_back(verify_request(facts));
    if (facts.is(Group::treatment) && !unjudgeable(facts) && needs_second_control(rule_on(facts)))
      wanted.recheck = !controls_.rechecked;
    if (facts.is(Group::treatment) && wanted.fallback_for.empty() && !unjudgeable(facts))
      wanted.fallback_for = dependency_to_probe(facts);
  }
  wanted.recheck = wanted.recheck || wants_more_controls();
  const auto& latest = trials_.back().facts;
  const Aftermath aftermath(latest, controls_.aftermath);
  // A process is started afresh for every task, so it needs no probe.
  wanted.probe =
      aftermath.treated != nullptr && aftermath.failed() && setup_.shape != plan::Shape::process;
  const bool control_is_sound =
      !latest.empty() && latest.back().trial.start->purpose == Purpose::control &&
      latest.back().claims_full_success() && latest.back().falsely_claimed() == nullptr;
  wanted.aftermath = aftermath.wants_task() || (control_is_sound && controls_.aftermath == nullptr);
  if (const auto* treated = aftermath.treated; treated != nullptr && !setup_.turns.empty())
    wanted.first_turn_failed =
        treated->task.start->corrupt_payload ||
        (!treated->turns.empty() && treated->turns.front().ending.claim != Claim::success);
  return wanted;
}

bool Judge::wants_more_controls() const {
  const auto taken = std::ranges::count_if(sorter_.experiment().trials, [&](const Trial& trial) {
    return has_baseline_controls(trial);
  });
  if (taken >= enough_controls || controls_.baseline.canary_writes.controls() >= enough_controls ||
      controls_.recheck_failed || controls_.failure)
    return false;
  return std::ranges::any_of(trials_, [](const JudgedTrial& trial) {
    return std::ranges::any_of(trial.facts, [](const TaskFacts& facts) {
      return facts.is(Group::treatment) && !unjudgeable(facts) && depends_on_controls(facts);
    });
  });
}

Judgement Judge::judgement() {
  catch_up();
  JudgedTasks all;
  for (const auto& trial : trials_)
    for (const auto& task : trial.tasks) all.push_back(&task);
  auto judgement = judge_overall(setup_, sorter_.experiment(), all, controls_.failure);
  const auto& canaries = controls_.baseline.canary_writes;
  const auto& learned = canaries.controls() > 0 ? canaries : controls_.baseline.live_writes;
  judgement.learned.assign(learned.all().begin(), learned.all().end());
  judgement.files = controls_.baseline.files.paths();
  judgement.controls = learned.controls();
  return judgement;
}

void Judge::catch_up() {
  if (events_read_ == events_.size()) return;
  const auto& trials = sorter_.experiment().trials;
  // New events may belong to a trial that was still running.
  auto first = trials.size() - (trials.empty() || trials.back().complete ? 0 : 1);
  while (events_read_ < events_.size()) sorter_.add(events_[events_read_++]);

  // Every task is compared with the controls, so a new control starts the judging afresh.
  for (auto index = first; index < trials.size(); ++index) {
    if (!has_baseline_controls(trials[index])) continue;
    learn_baseline();
    first = 0;
    break;
  }
  trials_.resize(trials.size());
  auto first_to_rule = first;
  for (auto index = first; index < trials.size(); ++index) {
    trials_[index] = {.facts = facts_of(setup_, trials[index], controls_.baseline)};
    first_to_rule = std::min(first_to_rule, note_controls(index));
  }
  if (setup_.gateway && first == 0 && !trials.empty()) note_live_controls();
  for (auto index = first_to_rule; index < trials.size(); ++index) rule_on_trial(trials_[index]);
}

bool Judge::has_baseline_controls(const Trial& trial) const {
  return trial.start->purpose == Purpose::control || trial.start->purpose == Purpose::recheck ||
         setup_.gateway;
}

void Judge::learn_baseline() {
  std::vector<const Trial*> trials;
  for (const auto& trial : sorter_.experiment().trials)
    if (has_baseline_controls(trial)) trials.push_back(&trial);
  controls_ = {baseline_of(setup_, trials)};
}

std::size_t Judge::note_controls(std::size_t index) {
  const auto& trial = sorter_.experiment().trials[index];
  const auto purpose = trial.start->purpose;
  if (purpose == Purpose::treatment) return index;
  if (purpose == Purpose::fallback) {
    for (const auto& facts : trials_[index].facts) learn_fallbacks(facts, controls_.fallbacks);
    return 0;
  }
  std::optional<Reason> failure;
  if (const auto& gap = trial.unattributed.gap) failure = reason_for(gap);
  for (const auto& facts : trials_[index].facts) {
    if (facts.is(Group::aftermath)) {
      controls_.aftermath = &facts;
      continue;
    }
    if (purpose == Purpose::control) controls_.tasks.push_back(&facts);
    if (!failure) failure = control_failure(facts);
  }
  if (purpose == Purpose::control) controls_.failure = failure;
  const bool failed = failure.has_value();
  if (purpose == Purpose::recheck) {
    controls_.rechecked = true;
    if (std::exchange(controls_.recheck_failed, failed) != failed) return 0;
  }
  if (purpose != Purpose::probe || index == 0) return index;
  // The probe goes without `task.reset`, so `verify` and a strict count of effects say nothing.
  const Aftermath before(trials_[index - 1].facts, controls_.aftermath);
  const auto& probe = trials_[index].facts;
  trials_[index - 1].probe_failed =
      probe.empty() || !probe.front().task.seen_whole() ? failed : before.went_worse(probe.front());
  return index - 1;
}

// Some live tasks fail with no fault; but if none succeeds, squall is misreading the agent.
void Judge::note_live_controls() {
  int failed = 0;
  for (const auto& facts : trials_.front().facts) {
    if (!facts.is(Group::control) || !facts.task.start->live || unjudgeable(facts)) continue;
    if (facts.claims(Claim::success)) return controls_.live_failure.reset();
    if (++failed == 3) controls_.live_failure = control_failure(facts);
  }
}

// On the gateway, the control canary that follows a treated one is its second control.
bool Judge::second_control_failed(const TaskFacts& treated) const {
  if (!setup_.gateway || treated.task.start->live) return controls_.recheck_failed;
  for (const auto& facts : trials_.front().facts)
    if (facts.is(Group::control) && !facts.task.start->live &&
        facts.task.start.seq > treated.task.start.seq && !unjudgeable(facts))
      return control_failure(facts).has_value();
  return false;
}

JudgedTask Judge::rule_on_treated(const TaskFacts& facts,
                                  const std::optional<Reason>& no_baseline) const {
  if (no_baseline) return {facts, inconclusive(*no_baseline)};
  if (auto reason = unjudgeable(facts)) return {facts, inconclusive(*reason)};
  auto ruling = rule_on(facts);
  if (needs_second_control(ruling) && second_control_failed(facts))
    return {facts, inconclusive({.why = Why::second_control_failed, .causes = {ruling.reason}})};
  JudgedTask judged(facts, std::move(ruling));
  judged.result.findings = findings_of(facts);
  if (auto unused = fallback_unused(facts, controls_.fallbacks))
    judged.result.findings.insert(judged.result.findings.begin(), std::move(*unused));
  judged.timings = timings_of(facts);
  return judged;
}

std::optional<Finding> Judge::aftermath_finding(const JudgedTrial& trial) const {
  const Aftermath aftermath(trial.facts, controls_.aftermath);
  const auto met_fault = [](const TaskFacts& facts) {
    return facts.is(Group::treatment) && !unjudgeable(facts);
  };
  if (!aftermath.failed() || controls_.failure || std::ranges::none_of(trial.facts, met_fault))
    return std::nullopt;
  const bool survives_restart = trial.probe_failed || setup_.shape == plan::Shape::process;
  return survives_restart ? lasting_damage(aftermath) : worker_pinned(aftermath);
}

void Judge::rule_on_trial(JudgedTrial& trial) const {
  trial.tasks.clear();
  if (!trial.facts.empty() && trial.facts.front().trial.start->purpose == Purpose::fallback) return;
  std::vector<const TaskFacts*> treated;
  std::size_t last_treated = 0;
  std::vector<Finding> of_trial;
  // On the gateway each treated canary follows a control canary of its own.
  auto no_baseline = controls_.failure;
  bool any_judgeable = false;
  for (const auto& facts : trial.facts) {
    if (facts.is(Group::treatment)) {
      treated.push_back(&facts);
      last_treated = trial.tasks.size();
      trial.tasks.push_back(
          rule_on_treated(facts, facts.task.start->live ? controls_.live_failure : no_baseline));
      any_judgeable = any_judgeable || trial.tasks.back().timings;
      continue;
    }
    const auto obstacle = unjudgeable(facts);
    trial.tasks.emplace_back(facts, obstacle ? inconclusive(*obstacle) : rule_on(facts));
    if (setup_.gateway && facts.is(Group::control) && !facts.task.start->live)
      no_baseline = control_failure(facts);
  }
  if (auto finding = aftermath_finding(trial))
    trial.tasks[last_treated].result.findings.push_back(std::move(*finding));
  if (!any_judgeable) return;
  if (auto backlog = backlog_growth(treated, controls_.tasks))
    of_trial.push_back(std::move(*backlog));
  std::ranges::move(findings_of_unattributed(*treated.back()), std::back_inserter(of_trial));
  std::ranges::move(of_trial, std::back_inserter(trial.tasks[last_treated].result.findings));
}

Judgement judge(const history::Setup& setup, const history::Events& events) {
  return Judge(setup, events).judgement();
}

}  // namespace squall::judge
