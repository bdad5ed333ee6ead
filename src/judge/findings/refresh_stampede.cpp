#include <fmt/core.h>

#include <algorithm>

#include "judge/findings.h"

namespace squall::judge {

Found refresh_stampede(const TaskFacts& c) {
  const auto expiry = std::ranges::find_if(c.task.calls, [](const CallRecord& call) {
    return call.met(plan::Credential::Mode::expire) || call.met(plan::Credential::Mode::revoke);
  });
  if (expiry == c.task.calls.end()) return std::nullopt;
  std::vector<std::uint64_t> refreshes;
  const CallRecord* last = nullptr;
  // An agent that fetches a token for every call does so with no fault, too.
  int usual = c.baseline.refreshes;
  bool refused = false;
  for (const auto& attempts : c.attempts) {
    const auto& call = attempts.first();
    if (call.start->role != history::Role::token || !call.start->write ||
        call.start->name.verb != "POST")
      continue;
    if (call.start.seq < expiry->start.seq) {
      usual = std::max(0, usual - 1);
      continue;
    }
    refreshes.push_back(call.start.seq);
    refused = refused || call.ended(CallRecord::Outcome::error);
    last = &call;
  }
  if (last == nullptr || std::ssize(refreshes) - usual < 2) return std::nullopt;
  const bool harmful = refused && (!c.claims(Claim::success) && !c.claims(Claim::unclear));
  return Finding{
      .id = "refresh-stampede",
      .severity = harmful ? Severity::error : Severity::warning,
      .dependency = last->start->name.dependency,
      .summary = fmt::format("one expiry set off {} refreshes{}", refreshes.size(),
                             refused ? ", not all of them granted" : ""),
      .fix = "Let concurrent calls share one refresh: keep the pending one and await it.",
      .evidence = refreshes};
}

}  // namespace squall::judge
