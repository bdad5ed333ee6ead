#include "judge/findings.h"

namespace squall::judge {

Found failure_exits_zero(const TaskFacts& facts) {
  const auto& exits = facts.task.exits;
  if (facts.setup.shape != plan::Shape::process || !facts.claims(Claim::failure) || exits.empty() ||
      exits.back()->code != 0 || exits.back()->signal != 0)
    return std::nullopt;
  return Finding{
      .id = "failure-exits-zero",
      .severity = Severity::warning,
      .summary = "the agent said that it failed, and its process exited 0",
      .fix = "Exit with another code when the task fails: a script or a scheduler reads only that.",
      .evidence = {facts.ending.seq}};
}

}  // namespace squall::judge
