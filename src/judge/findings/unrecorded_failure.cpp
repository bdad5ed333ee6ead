#include <fmt/core.h>

#include "judge/findings.h"

namespace squall::judge {

Found unrecorded_failure(const TaskFacts& c) {
  // On the gateway, the agent's log cannot be seen.
  if (c.setup.gateway || (!c.ending.lost() && !c.claims(Claim::failure)) || c.failure_recorded())
    return std::nullopt;
  return Finding{
      .id = "unrecorded-failure",
      .summary = fmt::format("the task failed ({}), and no log line, reply or dead letter says so",
                             c.ending.how),
      .fix =
          "Log every failed task with its id and the cause, and keep its message in a dead-letter "
          "queue.",
      .evidence = {c.ending.seq}};
}

}  // namespace squall::judge
