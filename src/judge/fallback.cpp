#include "judge/fallback.h"

#include <algorithm>

#include "base/text.h"

namespace squall::judge {
namespace {

// A refusal, a bad request or an expired credential may be no reason to ask somebody else.
bool was_unavailable(const TaskFacts& facts, const CallRecord& call) {
  using Mode = plan::Outage::Mode;
  using Kind = plan::FaultKind;
  if (call.met(Mode::error)) return call.end && call.end->status >= 500;
  return call.met(Mode::reset, Mode::refuse, Mode::hang, Mode::kill, plan::Stream::Mode::stall,
                  plan::Stream::Mode::pings_only) ||
         call.met_kind(facts.setup, Kind::rate_limit) ||
         (call.met_kind(facts.setup, Kind::latency) && call.ended(Outcome::abandoned));
}

bool calls_dependency(const TaskHistory& task, const std::string& dependency) {
  return std::ranges::count(task.calls, dependency, &CallRecord::dependency) > 0;
}

}  // namespace

const CallRecord* unavailable_call(const TaskFacts& facts) {
  if (!facts.claims(Claim::failure)) return nullptr;
  const CallRecord* failed = nullptr;
  for (const auto& call : facts.task.calls) {
    // A write that got no answer may have been done, so sending it elsewhere could do it twice.
    const bool repeatable = call.is(Role::model) || (call.is(Role::tool) && !call.start->writes());
    if (repeatable && !call.succeeded() && was_unavailable(facts, call))
      failed = &call;
    else if (failed != nullptr && call.succeeded() && call.dependency() == failed->dependency())
      failed = nullptr;
  }
  return failed;
}

bool is_healthy_and_idle(const TaskFacts& facts, const std::string& dependency) {
  return !calls_dependency(facts.task, dependency) &&
         !calls_dependency(facts.trial.unattributed, dependency) &&
         std::ranges::none_of(facts.setup.faults, [&](const auto& fault) {
           return glob_matches(plan::CallPattern::parse(fault.target).dependency, dependency);
         });
}

std::string dependency_to_probe(const TaskFacts& facts) {
  const auto* failed = unavailable_call(facts);
  if (failed == nullptr || failed->met(plan::Outage::Mode::error)) return "";
  const auto may_stand_in = [&](const history::DependencySetup& other) {
    return other.protocol->model_api == failed->is(Role::model) && other.protocol->over_http &&
           !other.protocol->issues_credentials && !facts.baseline.variety.contains(other.name) &&
           is_healthy_and_idle(facts, other.name);
  };
  return std::ranges::any_of(facts.setup.dependencies, may_stand_in) ? failed->dependency() : "";
}

bool answered_by_backup(const TaskHistory& task, const CallRecord& failed) {
  if (!failed.is(Role::model)) return false;
  const auto* next = first_of(task.calls, [&](const CallRecord& call) {
    return call.start.seq > failed.start.seq && call.is(Role::model) && call.succeeded();
  });
  return next != nullptr && next->dependency() != failed.dependency();
}

void learn_fallbacks(const TaskFacts& probed, Fallbacks& fallbacks) {
  const auto& calls = probed.task.calls;
  const auto* failed = first_of(calls, [](const CallRecord& call) { return !call.faults.empty(); });
  if (failed == nullptr || probed.claims(Claim::failure) || probed.claims(Claim::none)) return;
  const auto* instead = first_of(calls, [&](const CallRecord& call) {
    return call.start.seq > failed->start.seq && call.succeeded() &&
           call.start->role == failed->start->role &&
           (call.is(Role::model) || !call.start->writes()) &&
           !probed.baseline.variety.contains(call.dependency());
  });
  if (instead != nullptr) fallbacks[failed->dependency()] = instead;
}

}  // namespace squall::judge
