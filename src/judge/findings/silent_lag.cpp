#include "judge/findings.h"

namespace squall::judge {

Found silent_lag(const TaskFacts& facts) {
  if (!facts.late() || facts.ending.lost() || facts.claims(Claim::failure) ||
      facts.claims(Claim::partial) || facts.fell_back())
    return std::nullopt;
  // On the gateway, the agent's log cannot be seen.
  if (facts.setup.gateway && !facts.setup.declares_warning) return std::nullopt;
  if (facts.warned()) return std::nullopt;
  return Finding{
      .id = "silent-lag",
      .summary = fmt::format("the task took {}{} against an objective of {}, with no warning",
                             facts.ending.at ? "" : "more than ", show(facts.duration()),
                             show(*facts.setup.objective)),
      .fix =
          "Time each task from when it was sent, and log a warning when it passes the objective.",
      .evidence = {facts.task.start.seq, facts.task.close.seq}};
}

}  // namespace squall::judge
