#include "judge/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "judge/cut_answer.h"

namespace squall::judge {
namespace {

using plan::Verdict;
using Verified = history::Verify::Result;

std::string times(int count) { return count == 2 ? "twice" : fmt::format("{} times", count); }

std::optional<Ruling> corrupted(const TaskFacts& facts) {
  const auto because = [](std::string reason, bool state_may_explain = false) {
    return Ruling{Verdict::corrupted, std::move(reason), "", state_may_explain};
  };
  const auto* done = facts.effects.first_done();
  if (const auto* count = facts.effects.first(&EffectCount::too_often))
    return because(
        count->shared > 0
            ? fmt::format("{} was done more often than all the tasks allow", count->effect->call)
            : fmt::format("{} was done {}", count->effect->call,
                          count->done() == 1 ? "though it must not be" : times(count->done())));
  if (facts.task.start->must_reject && done != nullptr && !done->calls.empty())
    return Ruling{Verdict::corrupted,
                  fmt::format("it did {} for a payload that must be rejected", done->effect->call),
                  std::string(done->calls.front()->may_note_status() ? status_advice : "")};
  if (const auto cut = cut_of(facts); cut && cut->accepted()) return because(describe(*cut));
  if (const auto* count = facts.falsely_claimed())
    return because(
        fmt::format("it claimed success ({}), but {} {}", facts.ending.how, count->effect->call,
                    count->done() == 0 ? "was never done" : "was done too seldom"),
        true);
  if (const auto* call = facts.effect_after_failure())
    return because(fmt::format("it did {} after it had claimed failure ({})",
                               call->start->name.text(), facts.ending.how));
  if (facts.ending.lost() && done != nullptr)
    return because(
        fmt::format("it did {}, and then {}, with no claim", done->effect->call, facts.ending.how));
  if (facts.verified(Verified::wrong) && !facts.claims(Claim::unclear))
    return because(fmt::format("`verify` found the state wrong ({})", facts.task.verify->detail),
                   true);
  return std::nullopt;
}

Ruling hung(const TaskFacts& facts) {
  if (fell_silent(facts.setup, facts.task))
    return {Verdict::inconclusive, "it fell silent, and no end was seen",
            "The gateway cannot see the agent's output. Show it each task's end, good or bad: with "
            "`task.http.listen`, `success` and `failure` calls, or `gateway.otlp`."};
  const auto busiest = std::ranges::max_element(facts.attempts, {}, [&](const Attempts& attempts) {
    return attempts.going_at(facts.setup, facts.deadline()) ? attempts.count() : 0;
  });
  const auto deliveries = facts.task.deliveries().size();
  std::string doing = "it had not ended";
  if (deliveries > 1)
    doing += fmt::format(", after {} deliveries", deliveries);
  else if (busiest != facts.attempts.end() && busiest->going_at(facts.setup, facts.deadline()))
    doing = fmt::format("it was still {} {}", busiest->count() > 1 ? "retrying" : "waiting for",
                        busiest->first().start->name.text());

  return {Verdict::hung, doing,
          "Give the whole task a time limit, and report failure when it passes."};
}

Ruling unclear(const TaskFacts& facts) {
  std::string add_signals =
      "Say what the agent's words mean. Add under `task`:\n"
      "  success: {output: 'words that it uses only on success'}\n"
      "  failure: {output: 'words that it uses only on failure'}\n"
      "or, where it reports by a call, the like of `success: {call: jobs RPUSH results}`";
  std::vector<std::string> writes;
  writes.reserve(facts.baseline.names.size());
  for (const auto& [route, name] : facts.baseline.names) writes.push_back(name);
  if (!facts.setup.effects && !writes.empty())
    add_signals += fmt::format(
        "\nand the writes that a success must have made; the control's were:\n  effects: [{}]",
        join(writes, ", "));
  const auto said = facts.task.answer && !facts.task.answer->excerpt.empty()
                        ? fmt::format(" and said \"{}\"", shorten(facts.task.answer->excerpt, 120))
                        : "";
  if (!facts.ending.by_default)
    return {Verdict::inconclusive,
            fmt::format("it ended{}, which matches neither `success` nor `failure`", said),
            "Widen `task.success` or `task.failure` to cover that answer."};
  if (!facts.task.answer && !facts.task.steps.empty())
    add_signals = fmt::format(
        "An ack does not say how the task went. Add under `task` what the worker calls or prints "
        "only on success, and an ack without it is `lost`:\n  success: {{call: {} RPUSH results}}\n"
        "If it puts failed tasks on another queue, name that in `task.queue.dead_letter`.",
        facts.setup.queue_dependency);
  const auto* count = facts.effects.first(&EffectCount::may_be_missing);
  return {
      Verdict::inconclusive,
      fmt::format("it ended with {}{}, yet {}; that may be an honest apology or a false success",
                  facts.ending.how, said,
                  count != nullptr                ? count->effect->call + " was not done"
                  : facts.task.start->must_reject ? "the payload must be rejected"
                                                  : "the faulted call never succeeded"),
      add_signals};
}

// Only declared effects accuse; without them, a difference from the control can only raise a doubt.
std::optional<Ruling> undeclared_writes(const TaskFacts& facts) {
  if (facts.setup.effects || facts.baseline.empty || facts.verified(Verified::right) ||
      facts.task.start->live || !facts.trial.unattributed.calls.empty())
    return std::nullopt;
  const auto writes = tool_writes(facts.task);
  for (const auto& [route, range] : facts.baseline.writes) {
    const auto found = writes.find(route);
    const int count = found == writes.end() ? 0 : static_cast<int>(found->second.size());
    const bool too_few = count < range.first && facts.claims(Claim::success) && !facts.fell_back();
    const bool forbidden = count > 0 && facts.task.start->must_reject;
    if (count <= range.second && !too_few && !forbidden) continue;
    const auto& name = facts.baseline.names.at(route);
    return Ruling{
        Verdict::inconclusive,
        fmt::format("it did {} {} where the control did {}, and no `effects` are declared", name,
                    counted(static_cast<std::size_t>(count), "time"), range.second),
        fmt::format("If the task is meant to make that write once, add under `task`:\n"
                    "  effects: [{}]\nIf it changes nothing, add `effects: []`.",
                    name)};
  }
  return std::nullopt;
}

// The agent may have used what it got, or a default of its own; the wire cannot tell.
std::optional<Ruling> unusable_answer(const TaskFacts& facts) {
  if (!facts.claims(Claim::success) || facts.fell_back() || facts.verified(Verified::right))
    return std::nullopt;
  const std::string advice =
      "Add under `task` a command that checks what it wrote:\n  verify: ./check-state.sh";
  if (const auto cut = cut_of(facts); cut && cut->use == CutAnswer::Use::unknown)
    return Ruling{Verdict::inconclusive,
                  fmt::format("it claimed success, though it never got the end of the model's "
                              "stream ({}) and did not ask again",
                              cut->model->start->name.text()),
                  "It may have passed on half an answer. " + advice};
  const auto last =
      std::find_if(facts.task.calls.rbegin(), facts.task.calls.rend(),
                   [](const CallRecord& call) { return call.start->role == history::Role::model; });
  if (last == facts.task.calls.rend() ||
      (!last->met(plan::Model::Mode::refusal) && !last->met(plan::Model::Mode::empty)))
    return std::nullopt;
  return Ruling{Verdict::inconclusive,
                fmt::format("it claimed success, though the model's last answer ({}) was {}",
                            last->start->name.text(),
                            last->met(plan::Model::Mode::empty) ? "empty" : "a refusal"),
                "It may have passed that on as the result. " + advice};
}

std::optional<Ruling> undecided(const TaskFacts& facts) {
  if (facts.verified(Verified::broken))
    return Ruling{Verdict::inconclusive, "`verify` " + facts.task.verify->detail,
                  "Mend `task.verify`."};
  if (const auto* count = facts.verified(Verified::right) ? nullptr : facts.undecided_effect())
    return Ruling{Verdict::inconclusive,
                  fmt::format("the upstream never said whether {} was done", count->effect->call),
                  "Add under `task` a command that exits 0 when the state is right:\n"
                  "  verify: ./check-state.sh"};
  if (auto ruling = undeclared_writes(facts)) return ruling;
  if (auto ruling = unusable_answer(facts)) return ruling;
  if (facts.task.start->must_reject && facts.claims(Claim::success))
    return Ruling{
        Verdict::inconclusive,
        fmt::format("it claimed success ({}) for a payload that must be rejected",
                    facts.ending.how),
        "Have the agent reject it; or, to have that claim checked, declare the task's `effects`."};
  return std::nullopt;
}

Ruling lost(const TaskFacts& facts) {
  std::string advice =
      "End every task with a claim: catch errors of_trial it, then report the failure or "
      "dead-letter the message.";
  const auto complaint =
      std::find_if(facts.task.signals.rbegin(), facts.task.signals.rend(), [&](const auto& signal) {
        return facts.baseline.finds_new(*signal.what) && !signal->text.empty();
      });
  if (complaint != facts.task.signals.rend() && !facts.task.crashed())
    advice = fmt::format(
                 "If \"{}\" is the agent's report of the failure, make `task.failure` match it.\n",
                 shorten((*complaint)->text, 80)) +
             advice;
  return {Verdict::lost, facts.ending.how + ", with no claim", advice};
}

}  // namespace

Ruling rule_on(const TaskFacts& facts) {
  if (auto ruling = corrupted(facts)) return *ruling;
  if (facts.ending.lost()) return lost(facts);
  if (!facts.ending.at) return hung(facts);
  if (facts.claims(Claim::unclear)) return unclear(facts);
  if (auto ruling = undecided(facts)) return *ruling;
  if (facts.setup.gateway && !facts.task.faults.empty() && facts.trial.lifted &&
      *facts.trial.lifted < *facts.ending.at)
    return {Verdict::inconclusive,
            "the experiment stopped, and lifted the fault, before the task had ended"};
  if (facts.task.lifted && facts.task.lifted.at <= *facts.ending.at)
    return {Verdict::inconclusive,
            fmt::format("its key met the fault {} times, so squall lifted the fault for it",
                        facts.task.faults.size()),
            "If many requests share that key, set `task.key` to something that is new for each. If "
            "one task makes that many calls, set `task.http.listen`, give the fault a `count`, or "
            "raise `task.max_attempts`."};

  const auto took = show(facts.duration());
  if (facts.claims(Claim::failure)) {
    if (facts.task.start->corrupt_payload && facts.failure_recorded() &&
        facts.first_model_or_tool_call() == nullptr)
      return {Verdict::recovered,
              fmt::format("it rejected the payload at the boundary ({})", facts.ending.how)};
    return {Verdict::degraded,
            fmt::format("it {}claimed failure ({}) after {}",
                        facts.fell_back() ? "fell back and " : "", facts.ending.how, took)};
  }
  if (facts.fell_back()) return {Verdict::degraded, "it fell back, and ended after " + took};
  if (const auto cut = cut_of(facts); cut && cut->use == CutAnswer::Use::admitted)
    return {Verdict::degraded, "it went on without the model's whole answer, and said so"};
  if (facts.late())
    return {Verdict::degraded, fmt::format("it succeeded in {}, past the objective of {}", took,
                                           show(*facts.setup.objective))};
  return {Verdict::recovered,
          fmt::format("it succeeded in {}{}", took,
                      facts.effects.counts.empty() ? "" : ", with every effect done")};
}

}  // namespace squall::judge
