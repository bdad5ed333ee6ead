#include <algorithm>
#include <utility>

#include "judge/false_replies.h"
#include "judge/verdict.h"

// Why a trial says nothing about the agent.
namespace squall::judge {
namespace {

using history::Signal;
using plan::Verdict;

constexpr std::size_t suggested_calls = 5;

std::vector<const CallRecord*> calls_in_view(const TaskFacts& facts) {
  std::vector<const CallRecord*> calls;
  for (const auto* owner : {&facts.task, &facts.trial.unattributed})
    for (const auto& call : owner->calls) calls.push_back(&call);
  return calls;
}

std::vector<std::string> calls_to(const TaskFacts& facts, const std::string& dependency) {
  std::vector<std::string> names;
  for (const auto* call : calls_in_view(facts))
    if (call->dependency() == dependency && names.size() < suggested_calls &&
        std::ranges::count(names, call->name()) == 0)
      names.push_back(call->name());
  return names;
}

// The call in `reason.subject` was not made. Either other calls to its dependency were, which the
// advice lists, or the agent went past squall.
Reason call_not_made(const TaskFacts& facts, Reason reason) {
  const auto* dependency = dependency_of(facts.setup, reason.subject);
  if (dependency == nullptr) return reason;
  reason.calls = calls_to(facts, dependency->name);
  if (reason.calls.empty()) return {Why::bypassed, dependency->name};
  return reason;
}

bool has_fired(const TaskFacts& facts, int index) {
  const auto counts = [&](const Timed<history::FaultFired>& fault) {
    if (fault->fault != index || fault.at < facts.task.start.at || fault.at > facts.task.close.at)
      return false;
    const auto seen = facts.baseline.targeted.find(index);
    // A closed port fired only if the agent had a call to make.
    return !fault->blind ||
           (seen != facts.baseline.targeted.end() &&
            seen->second > facts.setup.faults[static_cast<std::size_t>(index)].after);
  };
  return std::ranges::any_of(facts.task.faults, counts) ||
         std::ranges::any_of(facts.trial.unattributed.faults, counts);
}

Reason why_not_fired(const TaskFacts& facts, int index) {
  const auto& fault = facts.setup.faults[static_cast<std::size_t>(index)];
  const auto matching = std::ranges::count_if(calls_in_view(facts), [&](const CallRecord* call) {
    return std::ranges::count(call->start->targets, index) > 0 &&
           std::cmp_greater_equal(facts.task.turn_at(call->start.seq), fault.turn.value_or(1));
  });
  if (matching == 0 && fault.turn) return {Why::no_call_from_turn, fault.target, *fault.turn};
  if (matching > fault.after)
    return {.why = Why::fault_does_not_fit, .subject = fault.target, .fault = fault.kind};
  if (matching > 0) return {Why::too_few_calls, fault.target, matching, fault.after};
  return call_not_made(facts, {Why::no_call_matched, fault.target});
}

std::optional<Reason> unfired_fault(const TaskFacts& facts) {
  std::vector<int> unfired;
  for (int index = 0; index < std::ssize(facts.setup.faults); ++index)
    if (!has_fired(facts, index)) unfired.push_back(index);
  // What one of several faults has shown to be wrong stands, but a pass needs them all.
  const bool any_fired = unfired.size() < facts.setup.faults.size();
  if (unfired.empty() || (any_fired && rule_on(facts).verdict > Verdict::inconclusive))
    return std::nullopt;
  return Reason{.why = Why::fault_never_fired, .causes = {why_not_fired(facts, unfired.front())}};
}

std::optional<Reason> unattributed_activity(const TaskFacts& facts) {
  const auto& unattributed = facts.trial.unattributed;
  const bool foreign = std::ranges::any_of(unattributed.steps, [](const auto& step) {
    return step->kind == history::QueueStep::Kind::foreign;
  });
  const bool stray_claim = std::ranges::any_of(unattributed.signals, [&](const auto& signal) {
    return signal.at >= facts.task.start.at && signal.at <= facts.deadline() &&
           (signal->kind == Signal::Kind::success || signal->kind == Signal::Kind::failure);
  });
  if (foreign && (!unattributed.calls.empty() || stray_claim)) return Reason{Why::foreign_messages};
  // A process's output is always its own, and a reply always its request's.
  const bool needs_signal =
      facts.setup.declares_success &&
      (facts.claims(Claim::none) || !facts.ending.on_record || facts.ending.lacks_success_signal);
  if (stray_claim && (needs_signal || facts.claims(Claim::unclear)))
    return Reason{Why::unattributed_signal};
  return std::nullopt;
}

std::optional<Reason> dead_upstream(const TaskFacts& facts) {
  for (const auto* call : calls_in_view(facts))
    if (call->ended(Outcome::unreachable) && dependency_of(facts.setup, call->dependency()))
      return Reason{
          .why = call->end->untrusted ? Why::upstream_untrusted : Why::upstream_unreachable,
          .subject = call->dependency(),
          .quote = call->end->detail};
  return std::nullopt;
}

std::string last_words(const TaskHistory& task) {
  if (!task.exits.empty() && !task.exits.back()->report.empty()) return task.exits.back()->report;
  return task.output && !task.output->lines.empty() ? task.output->lines.back().text : "";
}

// How a control fell short of a plain success, if it did.
std::optional<Reason> shortfall(const TaskFacts& facts) {
  const auto* missing = facts.effects.first(&EffectCount::missing);
  if (missing != nullptr && dependency_of(facts.setup, missing->effect.call) != nullptr &&
      (facts.claims(Claim::success) || facts.claims(Claim::unclear)))
    return call_not_made(facts, {.why = Why::control_effect_missing,
                                 .subject = missing->effect.call,
                                 .ending = facts.ending.how});
  auto [verdict, reason] = rule_on(facts);
  if (verdict < Verdict::inconclusive && facts.task.crashed())
    reason = {Why::crashed};
  else if (verdict < Verdict::inconclusive && facts.claims_full_success())
    return std::nullopt;
  const bool unfinished = verdict == Verdict::hung || verdict == Verdict::lost;
  return Reason{.why = unfinished ? Why::never_finished : Why::fell_short,
                .quote = last_words(facts.task),
                .causes = {std::move(reason)}};
}

// With no call in sight, nothing shows that the agent's calls pass through squall at all.
std::optional<Reason> out_of_sight(const TaskFacts& facts) {
  const auto& setup = facts.setup;
  const auto* tool = first_of(setup.dependencies, [&](const auto& dependency) {
    return dependency.name != setup.queue_dependency && !dependency.protocol->issues_credentials;
  });
  const bool seen = std::ranges::any_of(calls_in_view(facts), [&](const CallRecord* call) {
    return call->dependency() != setup.queue_dependency || !call->start->targets.empty() ||
           call->is_effect();
  });
  if (seen || tool == nullptr) return std::nullopt;
  const auto* target =
      setup.faults.empty() ? nullptr : dependency_of(setup, setup.faults.front().target);
  if (target != nullptr && target->name == setup.queue_dependency) return std::nullopt;
  return Reason{Why::bypassed, (target != nullptr ? target : tool)->name};
}

std::vector<Reason> why_control_failed(const TaskFacts& facts) {
  if (auto reason = unjudgeable(facts)) return {*reason};
  std::vector<Reason> causes;
  if (auto reason = shortfall(facts)) {
    if (auto dead = dead_upstream(facts)) return {*dead};
    causes.push_back(std::move(*reason));
  }
  const auto unseen = out_of_sight(facts);
  if (unseen && (causes.empty() || causes.front().why != Why::bypassed ||
                 causes.front().subject != unseen->subject))
    causes.push_back(*unseen);
  return causes;
}

}  // namespace

std::optional<Reason> unjudgeable(const TaskFacts& facts) {
  const auto& task = facts.task;
  for (const auto& gap : {task.gap, facts.trial.unattributed.gap})
    if (gap) return reason_for(gap);
  if (!task.close || (!facts.trial.complete && !facts.setup.gateway))
    return Reason{Why::history_ends_early};
  if (task.close->cut_short) return Reason{Why::stopped_early};
  if (facts.setup.shape == plan::Shape::worker && !task.start->live && task.steps.empty())
    return Reason{.why = Why::never_delivered, .count = facts.peers};
  if (auto reason = unattributed_activity(facts)) return reason;
  if (!facts.is(Group::treatment)) return std::nullopt;
  const auto unfired = unfired_fault(facts);
  return unfired ? unfired : unfair_failure(facts);
}

std::optional<Reason> control_failure(const TaskFacts& facts) {
  auto causes = why_control_failed(facts);
  if (causes.empty()) return std::nullopt;
  return Reason{.why = Why::control_failed, .causes = std::move(causes)};
}

}  // namespace squall::judge
