#include <fmt/core.h>

#include <algorithm>

#include "judge/findings.h"

namespace squall::judge {

Found silent_lag(const Case& c) {
  using Kind = history::Signal::Kind;
  if (!c.late() || c.ending.lost() || c.claims(Claim::failure) || c.fell_back())
    return std::nullopt;
  // On the gateway, the agent's log cannot be seen.
  if (c.setup.gateway && !c.setup.declares_warning) return std::nullopt;
  const auto tells = [&](const Seen<history::Signal>& signal) {
    return signal->kind != Kind::trouble ||
           (!c.setup.declares_warning && !c.baseline.lines.contains(signal->likeness));
  };
  // A warning that the agent is slow tells on-call the same, whichever task it names.
  const auto& all = c.setup.gateway ? c.task.signals : c.trial.warnings;
  if (std::ranges::any_of(all, [&](const auto& signal) {
        return signal.at <= c.task.close.at && signal->kind != Kind::success && tells(signal);
      }))
    return std::nullopt;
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
