#include "judge/findings.h"

namespace squall::judge {

Found refresh_stampede(const TaskFacts& facts) {
  const auto expiry = std::ranges::find_if(facts.task.calls, [](const CallRecord& call) {
    return call.met(plan::Credential::Mode::expire, plan::Credential::Mode::revoke);
  });
  if (expiry == facts.task.calls.end()) return std::nullopt;
  std::vector<std::uint64_t> refreshes;
  const CallRecord* last = nullptr;
  // An agent that fetches a token for every call does so with no fault, too.
  int usual = facts.baseline.refreshes;
  bool refused = false;
  for (const auto& attempts : facts.attempts) {
    const auto& call = attempts.first();
    if (!call.is(Role::token) || !call.start->writes() || call.start->name.verb != "POST") continue;
    if (call.start.seq < expiry->start.seq) {
      usual = std::max(0, usual - 1);
      continue;
    }
    refreshes.push_back(call.start.seq);
    refused = refused || call.ended(Outcome::error);
    last = &call;
  }
  if (last == nullptr || std::ssize(refreshes) - usual < 2) return std::nullopt;
  const bool harmful = refused && (!facts.claims(Claim::success) && !facts.claims(Claim::unclear));
  return Finding{
      .id = "refresh-stampede",
      .severity = harmful ? Severity::error : Severity::warning,
      .dependency = last->dependency(),
      .summary = fmt::format("one expired token set off {} refreshes{}", refreshes.size(),
                             refused ? ", not all of them granted" : ""),
      .fix =
          "Let concurrent calls share one refresh: while a refresh is in flight, have the others "
          "wait for it.",
      .evidence = refreshes};
}

}  // namespace squall::judge
