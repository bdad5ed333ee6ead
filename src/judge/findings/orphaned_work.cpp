#include "judge/findings.h"

namespace squall::judge {

Found orphaned_work(const TaskFacts& facts) {
  // Where two deliveries overlap, one may still be at work when the other ends.
  if (!facts.ending.at || facts.ending.lost() || facts.task.start->overlapped) return std::nullopt;
  // What follows a duplicate or a restart is work that squall asked for.
  auto again = duplication(facts.task).seq;
  for (const auto& exit : facts.task.exits)
    if (exit->injected && exit.seq > facts.ending.seq && again < facts.ending.seq) again = exit.seq;
  std::vector<const CallRecord*> orphans;
  for (const auto& attempts : facts.attempts) {
    for (const auto* call : attempts.calls) {
      const auto& start = *call->start.what;
      if (again > facts.ending.seq && call->start.seq > again) continue;
      const bool retry = call != &attempts.first() && attempts.first().start.seq < facts.ending.seq;
      // Retrying an ack, an escalation or the report itself is how a task is properly finished.
      const bool work =
          facts.is_effect(*call) || (!call->wraps_up() && (retry || start.role == Role::model));
      if (work && call->start.seq > facts.ending.seq &&
          !facts.baseline.late_routes.contains(start.route))
        orphans.push_back(call);
    }
  }
  if (orphans.empty()) return std::nullopt;
  const auto& first = **std::ranges::min_element(
      orphans, {}, [](const CallRecord* call) { return call->start.seq; });
  return Finding{
      .id = "orphaned-work",
      .dependency = first.dependency(),
      .summary = fmt::format("{} began after the task had ended, starting with {}",
                             counted(orphans.size(), "call"), first.name()),
      .fix =
          std::string("Pass one cancellation signal to every call of a task, and trigger it when "
                      "the task ends.") +
          (first.may_note_status()
               ? " If that write only notes the task's status, take it out of `effects`."
               : ""),
      .evidence = {facts.ending.seq, first.start.seq}};
}

}  // namespace squall::judge
