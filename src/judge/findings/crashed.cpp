#include "judge/findings.h"

namespace squall::judge {

Found crashed(const TaskFacts& facts) {
  const auto is_crash = [](const auto& exit) { return exit->crash; };
  const auto crash = std::ranges::find_if(facts.task.exits, is_crash);
  if (crash == facts.task.exits.end()) return std::nullopt;
  const auto& exit = *crash->what;
  const auto count = std::ranges::count_if(facts.task.exits, is_crash);
  const auto cause = !exit.report.empty() ? shorten(exit.report, 160)
                     : exit.signal != 0   ? fmt::format("signal {}", exit.signal)
                                          : fmt::format("exit {}", exit.code);
  return Finding{
      .id = "crashed",
      .summary = fmt::format("the agent's process died{}: {}",
                             count > 1 ? fmt::format(" {} times", count) : "", cause),
      .fix = "Catch errors around each task, record the failure, and keep the process alive.",
      .evidence = {crash->seq}};
}

}  // namespace squall::judge
