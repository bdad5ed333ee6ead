#include "judge/findings.h"

namespace squall::judge {

Found worker_pinned(const Aftermath& aftermath) {
  if (!aftermath.failed()) return std::nullopt;
  const auto& last = *aftermath.last;
  const bool turned_away = last.ending.at && !last.ending.lost();
  return Finding{
      .id = "worker-pinned",
      .summary = "with the fault lifted, " + fate_of(aftermath),
      .fix = std::string("Give every task a time limit, and release its slot, locks and broken "
                         "clients when it fails.") +
             (turned_away ? " If a circuit breaker stays open for longer, raise `task.deadline`."
                          : ""),
      .evidence = {last.task.start.seq, last.task.close.seq}};
}

}  // namespace squall::judge
