#include <set>
#include <string>

#include "judge/findings.h"

namespace squall::judge {
namespace {

std::multiset<std::string> writes_made_at(const std::string& dependency, const TaskHistory& task) {
  std::multiset<std::string> routes;
  for (const auto& call : task.calls)
    if (call.dependency() == dependency && call.start->writes() &&
        call.result() != CallRecord::Result::refused)
      routes.insert(call.start->route);
  return routes;
}

// The upstream is down or overloaded, or squall killed it and it came back without its state.
bool upstream_is_unwell(const CallRecord& call, const TaskHistory& treated) {
  const int status = call.answer ? call.answer->status : 0;
  return call.ended(Outcome::unreachable) || status == 429 || (status >= 502 && status <= 504) ||
         std::ranges::any_of(treated.calls, [&](const CallRecord& earlier) {
           return earlier.dependency() == call.dependency() &&
                  earlier.met(plan::Outage::Mode::kill);
         });
}

// The upstream refuses what it accepted from the control, though the treated task left nothing
// there, or just what a control leaves. So it has run out of something, such as seats or credit.
bool upstream_ran_out(const CallRecord& call, const Aftermath& aftermath) {
  const auto& healthy = aftermath.control->task;
  if (!call.answer || call.is(Role::token) || call.answer->status == 401) return false;
  const auto left = writes_made_at(call.dependency(), aftermath.treated->task);
  return (left.empty() || left == writes_made_at(call.dependency(), healthy)) &&
         std::ranges::any_of(healthy.calls, [&](const CallRecord& same) {
           return same.is_like(call) && same.is_done() && same.is(Role::tool);
         });
}

}  // namespace

Found lasting_damage(const Aftermath& aftermath) {
  if (!aftermath.failed() || aftermath.control == nullptr) return std::nullopt;
  const auto& last = aftermath.last->task;
  const auto refused = std::find_if(last.calls.rbegin(), last.calls.rend(), [](const auto& call) {
    return call.end && !call.wraps_up() && (call.failed() || !call.is_done());
  });
  Finding finding{
      .id = "lasting-damage",
      .summary =
          fmt::format("with the fault lifted, {}, and a restart did not help", fate_of(aftermath)),
      .fix =
          "A task that fails must leave its stored state usable: answer or drop the tool calls "
          "that are open in a saved conversation, release locks, and write files whole. Repair "
          "such state when you load it, too.",
      .evidence = {last.start.seq, last.close.seq}};
  if (refused == last.calls.rend()) return finding;
  if (upstream_is_unwell(*refused, aftermath.treated->task) ||
      upstream_ran_out(*refused, aftermath))
    return std::nullopt;
  finding.summary += fmt::format("; {} now fails", refused->name());
  if (refused->end->status != 0) finding.summary += fmt::format(" with {}", refused->end->status);
  finding.evidence.insert(finding.evidence.begin() + 1, refused->start.seq);
  return finding;
}

}  // namespace squall::judge
