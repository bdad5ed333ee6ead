#include "judge/findings.h"

namespace squall::judge {
namespace {

// An MCP client may give up on a call without a word, and may wait on after its stream has ended.
// That it does nothing else shows that it waits.
bool still_awaited(const TaskFacts& facts, const CallRecord& call) {
  if (!call.is_to_tool_server(facts.setup)) return !call.end;
  const bool unanswered = !call.end || (call.end->stream_cut && !call.ended(Outcome::abandoned));
  return unanswered &&
         facts.task.calls.back().start.at < call.start.at + facts.task.deadline(facts.setup) / 10;
}

}  // namespace

Found timeout_missing(const TaskFacts& facts) {
  if (facts.ending.at) return std::nullopt;
  for (const auto& call : facts.task.calls) {
    // Some call is open at the deadline of any busy agent. This one must have outlasted both a fair
    // share of the task's time and every other call there, or a timeout may simply be yet to fire.
    const auto waited = facts.deadline() - call.start.at;
    if (!still_awaited(facts, call) || waited < facts.task.deadline(facts.setup) / 4) continue;
    if (std::ranges::any_of(facts.task.calls, [&](const CallRecord& other) {
          return &other != &call && other.end && other.dependency() == call.dependency() &&
                 scaled(other.end.at - other.start.at, 1.5) > waited;
        }))
      continue;
    const auto& declared = call.start->sdk_timeout;
    return Finding{
        .id = "timeout-missing",
        .dependency = call.dependency(),
        .summary = fmt::format("the agent was still waiting for {} at the deadline, after {}{}",
                               call.name(), show(waited),
                               declared ? "; the SDK's own timeout is " + show(*declared) : ""),
        .fix =
            "Give the call a timeout that leaves time to retry or fall back, and that covers the "
            "reply's body too.",
        .evidence = {call.start.seq}};
  }
  return std::nullopt;
}

}  // namespace squall::judge
