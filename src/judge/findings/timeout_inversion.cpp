#include "judge/findings.h"

namespace squall::judge {
namespace {

Finding inversion(const CallRecord& call, std::string summary) {
  return {.id = "timeout-inversion",
          .dependency = call.dependency(),
          .summary = std::move(summary),
          .fix =
              "Make each time limit longer than all the calls and retries inside it, and cancel "
              "them when the limit is reached.",
          .evidence = {call.start.seq}};
}

Found attempts_outlast_task(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    const auto& first = attempts.first();
    if (facts.ending.at || attempts.count() < 2 || attempts.count() > attempts.budget ||
        !first.ended(Outcome::abandoned) || !attempts.going_at(facts.setup, facts.deadline()))
      continue;
    return inversion(first,
                     fmt::format("at least {} attempts × {} at {}, with the waits between, cannot "
                                 "fit in the task's {}",
                                 attempts.count(), show(first.end.at - first.start.at),
                                 first.dependency(), show(facts.task.deadline(facts.setup))));
  }
  return std::nullopt;
}

Found task_timer_first(const TaskFacts& facts) {
  if (!facts.ended_unprompted()) return std::nullopt;
  for (const auto& call : facts.task.calls)
    // An MCP client need not say that it has given up on a call.
    if (!call.faults.empty() && facts.is_open_around(call, *facts.ending.at, reaction_time) &&
        !call.is_to_tool_server(facts.setup))
      return inversion(call, fmt::format("the agent's own timer ended the task while {} was still "
                                         "running, with a longer timeout or none",
                                         call.name()));
  return std::nullopt;
}

Found visibility_first(const TaskFacts& facts) {
  for (std::size_t i = 1; i < facts.task.steps.size(); ++i) {
    const auto& [before, again] = std::tie(facts.task.steps[i - 1], facts.task.steps[i]);
    if (before->kind != history::QueueStep::Kind::delivery || again->kind != before->kind) continue;
    for (const auto& call : facts.task.calls)
      if (!call.faults.empty() && call.start.seq < again.seq &&
          (!call.end || call.end.at > again.at + same_moment))
        return inversion(call,
                         fmt::format("the queue delivered the task again after {}, while {} was "
                                     "still running",
                                     show(again.at - before.at), call.name()));
    // Every further redelivery would be the same search again.
    if (i > 20) break;
  }
  return std::nullopt;
}

}  // namespace

Found timeout_inversion(const TaskFacts& facts) {
  if (auto found = visibility_first(facts)) return found;
  if (auto found = task_timer_first(facts)) return found;
  return attempts_outlast_task(facts);
}

}  // namespace squall::judge
