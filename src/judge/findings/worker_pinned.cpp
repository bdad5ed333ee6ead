#include "judge/findings.h"

namespace squall::judge {

// Only the claim is read, because the treated task may still be running, and its calls may be
// attributed to the aftermath task.
Found worker_pinned(const TaskFacts& aftermath) {
  const auto& task = aftermath.task;
  if (aftermath.claims(Claim::success) || !task.seen_whole()) return std::nullopt;
  const bool undelivered = aftermath.setup.shape == plan::Shape::worker && task.steps.empty();
  const auto fate = undelivered ? "was never taken from the queue"
                    : !aftermath.ending.at
                        ? "did not end within " + show(aftermath.setup.deadline)
                        : fmt::format("did not succeed ({})", aftermath.ending.how);
  return Finding{
      .id = "worker-pinned",
      .summary = "with the fault lifted, the next task " + fate,
      .fix =
          std::string("Give every task a time limit, and release its slot, locks and broken "
                      "clients when it fails.") +
          (aftermath.ending.at && !aftermath.ending.lost()
               ? " If a circuit breaker is still cooling down, set `task.settle` above that time."
               : ""),
      .evidence = {task.start.seq, task.close.seq}};
}

}  // namespace squall::judge
