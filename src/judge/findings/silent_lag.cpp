#include <fmt/core.h>

#include "judge/findings.h"

namespace squall::judge {

Found silent_lag(const TaskFacts& c) {
  if (!c.late() || c.ending.lost() || c.claims(Claim::failure) || c.fell_back())
    return std::nullopt;
  // On the gateway, the agent's log cannot be seen.
  if (c.setup.gateway && !c.setup.declares_warning) return std::nullopt;
  if (c.warned()) return std::nullopt;
  return Finding{
      .id = "silent-lag",
      .summary = fmt::format("the task took {}{} against an objective of {}, with no warning",
                             c.ending.at ? "" : "more than ", show(c.duration()),
                             show(*c.setup.objective)),
      .fix =
          "Time each task from when it was sent, and log a warning when it passes the objective.",
      .evidence = {c.task.start.seq, c.task.close.seq}};
}

}  // namespace squall::judge
