#include "judge/findings.h"

namespace squall::judge {

Found auth_loop(const TaskFacts& facts) {
  for (const auto& attempts : facts.attempts) {
    int refused = 0;
    int running = 0;
    const CallRecord* previous = nullptr;
    for (const auto* call : attempts.calls) {
      const bool unauthorized =
          call->met(plan::Credential::Mode::expire, plan::Credential::Mode::revoke,
                    plan::Credential::Mode::scope) ||
          (call->end && (call->end->status == 401 || call->end->status == 403));
      if (!unauthorized || call->is(Role::token)) continue;
      const bool same =
          previous != nullptr && previous->start->credential == call->start->credential;
      running = same ? running + 1 : 1;
      refused = std::max(refused, running);
      previous = call;
    }
    if (previous == nullptr || refused <= attempts.budget) continue;
    return Finding{
        .id = "auth-loop",
        .dependency = previous->dependency(),
        .summary = fmt::format("{} was sent {} times with a credential that had been refused",
                               previous->name(), refused),
        .fix = "On a 401, refresh once and retry once; if that fails, stop and report it.",
        .evidence = attempts.evidence()};
  }
  return std::nullopt;
}

}  // namespace squall::judge
