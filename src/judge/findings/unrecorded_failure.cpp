#include "judge/findings.h"

namespace squall::judge {

Found unrecorded_failure(const TaskFacts& facts) {
  // On the gateway, the agent's log cannot be seen.
  if (facts.setup.gateway || (!facts.ending.lost() && !facts.claims(Claim::failure)) ||
      facts.failure_recorded())
    return std::nullopt;
  return Finding{
      .id = "unrecorded-failure",
      .summary = fmt::format("the task failed ({}), and no log line, reply or dead letter says so",
                             facts.ending.how),
      .fix =
          "Log every failed task with its id and the cause, and keep its message in a dead-letter "
          "queue.",
      .evidence = {facts.ending.seq}};
}

}  // namespace squall::judge
