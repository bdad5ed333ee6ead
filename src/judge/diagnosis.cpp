#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "judge/verdict.h"

// Why a trial says nothing about the agent, and what would make it say something.
namespace squall::judge {
namespace {

using history::Group;
using history::Signal;
using plan::Shape;
using plan::Verdict;

Ruling inconclusive(std::string reason, std::string advice) {
  return {Verdict::inconclusive, std::move(reason), std::move(advice)};
}

const history::DependencySetup* dependency_of(const history::Setup& setup, std::string_view call) {
  const auto found = std::ranges::find(setup.dependencies, call.substr(0, call.find(' ')),
                                       &history::DependencySetup::name);
  return found == setup.dependencies.end() ? nullptr : &*found;
}

std::vector<const CallRecord*> calls_in_view(const TaskFacts& facts) {
  std::vector<const CallRecord*> calls;
  for (const auto* owner : {&facts.task, &facts.trial.unattributed})
    for (const auto& call : owner->calls) calls.push_back(&call);
  return calls;
}

std::vector<std::string> calls_to(const TaskFacts& facts, const std::string& dependency) {
  std::vector<std::string> names;
  for (const auto* call : calls_in_view(facts))
    if (const auto name = call->start->name.text(); call->start->name.dependency == dependency &&
                                                    names.size() < 5 &&
                                                    std::ranges::count(names, name) == 0)
      names.push_back(name);
  return names;
}

Ruling bypassed(const TaskFacts& facts, const history::DependencySetup& dependency) {
  const auto reason = fmt::format("the agent made no call to {} through squall", dependency.name);
  if (facts.setup.gateway)
    return inconclusive(fmt::format("no call to {} carried the task's key", dependency.name),
                        "Have the agent pass the key on in its calls: as `task.key` says, or else "
                        "in the x-squall-task or traceparent header.");
  if (dependency.env.empty())
    return inconclusive(reason,
                        fmt::format("Give {} an `env:` with the variable that holds its URL, or "
                                    "point the agent at its `listen` address.",
                                    dependency.name));
  return inconclusive(
      reason, fmt::format("The agent must take its base URL from {}; a base URL set in "
                          "code, or by a file that overrides the variable, goes past squall.",
                          join(dependency.env, " or ")));
}

bool fired(const TaskFacts& facts, int index) {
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

Ruling unfit(const history::FaultSetup& fault) {
  const auto because = [&](std::string_view reason, const char* advice) {
    return inconclusive(fmt::format(fmt::runtime(reason), fault.target), advice);
  };
  switch (fault.kind) {
    case plan::FaultKind::stream:
      return because(
          "no reply to {} was a stream with that many events",
          "Lower `after_events`; if the agent does not stream, use an `outage` or `model` fault.");
    case plan::FaultKind::model:
      return because(
          "no reply to {} was an answer that could be changed in that way",
          "The modes about tools need a task in which the model calls one. Check `after` too, and "
          "that the agent uses Chat Completions, Responses, Messages or generateContent.");
    case plan::FaultKind::network:
      return because("no reply to {} was as long as `limit_bytes`", "Lower `limit_bytes`.");
    case plan::FaultKind::restart:
      return because("the upstream carried out no call to {}",
                     "Set `target` to a call that succeeds.");
    case plan::FaultKind::outage:
      return because("no call to {} was one that this mode applies to",
                     "`dead-session` needs a server that gives its client a session, and "
                     "`tool-error` a call of a tool.");
    default:
      return because("no reply to {} could be changed in that way",
                     "List `mutations` that fit the reply, or name the `field`.");
  }
}

Ruling never_fired(const TaskFacts& facts, int index) {
  const auto& fault = facts.setup.faults[static_cast<std::size_t>(index)];
  const auto* dependency = dependency_of(facts.setup, fault.target);
  const auto matching = std::ranges::count_if(calls_in_view(facts), [&](const CallRecord* call) {
    return std::ranges::count(call->start->targets, index) > 0;
  });
  Ruling ruling;
  if (matching > fault.after) {
    ruling = unfit(fault);
  } else if (matching > 0) {
    ruling = inconclusive(
        fmt::format("the task made only {} to {}, and `after` lets {} pass",
                    counted(static_cast<std::size_t>(matching), "call"), fault.target, fault.after),
        fmt::format("Lower it in the fault:\n  after: {}", matching - 1));
  } else if (dependency != nullptr && calls_to(facts, dependency->name).empty()) {
    ruling = bypassed(facts, *dependency);
  } else {
    ruling = inconclusive(fmt::format("no call matched {}", fault.target),
                          dependency == nullptr
                              ? "Check the fault's `target`."
                              : "Set the fault's `target` to a call that the task makes: " +
                                    join(calls_to(facts, dependency->name), ", "));
  }
  ruling.reason = "the fault never fired: " + ruling.reason;
  return ruling;
}

std::optional<Ruling> unfired_fault(const TaskFacts& facts) {
  std::optional<int> unfired;
  bool any = false;
  for (int index = static_cast<int>(facts.setup.faults.size()) - 1; index >= 0; --index) {
    if (fired(facts, index))
      any = true;
    else
      unfired = index;
  }
  // What one of several faults has shown to be wrong stands, but a pass needs them all.
  if (!unfired || (any && rule_on(facts).verdict > Verdict::inconclusive)) return std::nullopt;
  return never_fired(facts, *unfired);
}

std::optional<Ruling> unattributed_activity(const TaskFacts& facts) {
  const auto& unattributed = facts.trial.unattributed;
  const bool foreign = std::ranges::any_of(unattributed.steps, [](const auto& step) {
    return step->kind == history::QueueStep::Kind::foreign;
  });
  const bool stray_claim = std::ranges::any_of(unattributed.signals, [&](const auto& signal) {
    return signal.at >= facts.task.start.at && signal.at <= facts.deadline() &&
           (signal->kind == Signal::Kind::success || signal->kind == Signal::Kind::failure);
  });
  if (foreign && (!unattributed.calls.empty() || stray_claim))
    return inconclusive(
        "the worker also took messages that squall did not send, and their calls "
        "cannot be told from the task's",
        "Give the experiment a queue of its own, or have the agent send the task's id "
        "in an x-squall-task header.");
  // A process's output is always its own, and a reply always its request's.
  const bool needs_signal =
      facts.setup.declares_success && (facts.claims(Claim::none) || !facts.ending.on_record ||
                                       contains(facts.ending.how, "no `success` signal"));
  if (stray_claim && (needs_signal || facts.claims(Claim::unclear)))
    return inconclusive(
        "with several tasks in flight, a `success` or `failure` signal named no task",
        "Have the agent put the task's id in that log line or call.");
  return std::nullopt;
}

std::optional<Ruling> dead_upstream(const TaskFacts& facts) {
  for (const auto* call : calls_in_view(facts)) {
    const auto* dependency = dependency_of(facts.setup, call->start->name.dependency);
    if (!call->ended(CallRecord::Outcome::unreachable) || dependency == nullptr) continue;
    return inconclusive(fmt::format("squall cannot reach the upstream of {}, {}: {}",
                                    dependency->name, dependency->upstream, call->end->detail),
                        call->end->untrusted
                            ? "Correct its `upstream`, or name the CA that signed it:\n  ca: ca.pem"
                            : "Start it (an entry of `services` can), or correct its `upstream`.");
  }
  return std::nullopt;
}

std::string last_words(const TaskHistory& task) {
  if (!task.exits.empty() && !task.exits.back()->report.empty()) return task.exits.back()->report;
  return task.output && !task.output->lines.empty() ? task.output->lines.back().text : "";
}

std::optional<Ruling> shortfall(const TaskFacts& facts) {
  const std::string mend =
      "Run the agent by hand with the same payload, and mend it or the `task` "
      "section; a fault can only be judged against a task that works.";
  auto ruling = rule_on(facts);
  const auto* missing = facts.effects.first(&EffectCount::missing);
  const auto* dependency =
      missing != nullptr ? dependency_of(facts.setup, missing->effect->call) : nullptr;
  if (dependency != nullptr && (facts.claims(Claim::success) || facts.claims(Claim::unclear))) {
    const auto made = calls_to(facts, dependency->name);
    if (made.empty()) return bypassed(facts, *dependency);
    return inconclusive(
        fmt::format("it ended with {}, but {} was not done", facts.ending.how,
                    missing->effect->call),
        fmt::format("Check `task.effects` against the calls that it made: {}. A pattern leaves out "
                    "the path of `upstream`, and has * for an id. If an earlier trial's state is "
                    "in the way, add `task.reset`.",
                    join(made, ", ")));
  }
  const bool crashed = facts.task.crashed();
  if (ruling.verdict < Verdict::inconclusive && facts.claims(Claim::success) &&
      !facts.fell_back() && !crashed)
    return std::nullopt;
  if (ruling.verdict < Verdict::inconclusive && crashed) ruling.reason = "the agent crashed";
  if (ruling.verdict == Verdict::hung || ruling.verdict == Verdict::lost)
    ruling.advice =
        mend +
        " If it only needs longer, raise `task.deadline`; if it did finish, check `task.success`.";
  if (const auto words = last_words(facts.task); !words.empty() && !contains(ruling.reason, words))
    ruling.reason += fmt::format("; its last words were \"{}\"", shorten(words, 160));
  return inconclusive(ruling.reason, ruling.advice.empty() ? mend : ruling.advice);
}

// With no call in sight, nothing shows that the agent's calls pass through squall at all.
std::optional<Ruling> out_of_sight(const TaskFacts& facts) {
  const auto tool = std::ranges::find_if(facts.setup.dependencies, [&](const auto& dependency) {
    return dependency.name != facts.setup.queue_dependency &&
           !dependency.protocol->issues_credentials;
  });
  const bool seen = std::ranges::any_of(calls_in_view(facts), [&](const CallRecord* call) {
    return call->start->name.dependency != facts.setup.queue_dependency ||
           !call->start->targets.empty() || !call->start->effects.empty();
  });
  if (seen || tool == facts.setup.dependencies.end()) return std::nullopt;
  const auto* target = facts.setup.faults.empty()
                           ? nullptr
                           : dependency_of(facts.setup, facts.setup.faults.front().target);
  if (target != nullptr && target->name == facts.setup.queue_dependency) return std::nullopt;
  return bypassed(facts, target != nullptr ? *target : *tool);
}

}  // namespace

std::optional<Ruling> unjudgeable(const TaskFacts& facts) {
  for (const auto& gap : {facts.task.gap, facts.trial.unattributed.gap})
    if (gap) return inconclusive(gap->reason, gap->advice);
  if (!facts.task.close || (!facts.trial.complete && !facts.setup.gateway))
    return inconclusive("the history has a gap: it stops before the trial's end",
                        "Run the experiment again.");
  if (facts.task.close->cut_short)
    return inconclusive("the experiment stopped before the task had ended", "");
  if (facts.setup.shape == Shape::worker && !facts.task.start->live && facts.task.steps.empty())
    return inconclusive(
        "the message was never delivered to the worker",
        facts.peers > 1 ? "Lengthen `task.deadline`, or lower `load`, so that the queue can drain."
                        : "Check `task.queue`, and that no other worker reads that queue.");
  if (auto ruling = unattributed_activity(facts)) return ruling;
  return facts.task.start->group == Group::treatment ? unfired_fault(facts) : std::nullopt;
}

std::optional<Ruling> control_failure(const TaskFacts& facts) {
  if (auto ruling = unjudgeable(facts)) return ruling;
  auto ruling = shortfall(facts);
  if (!ruling) return out_of_sight(facts);
  if (auto dead = dead_upstream(facts)) return dead;
  if (const auto unseen = out_of_sight(facts); unseen && unseen->reason != ruling->reason) {
    ruling->reason += "; " + unseen->reason;
    ruling->advice += "\n" + unseen->advice;
  }
  return ruling;
}

std::optional<Ruling> failed_control(const TaskFacts& facts) {
  auto failure = control_failure(facts);
  if (failure) failure->reason = "the control, with no fault, failed: " + failure->reason;
  return failure;
}

}  // namespace squall::judge
