#include "cli/consent.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "base/limits.h"
#include "base/text.h"
#include "cli/printer.h"
#include "explore/reach.h"

namespace squall::cli {
namespace {

// Signals are blocked while trials run, so a Ctrl-C shows only as a pending signal.
bool interruption_is_pending() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP},
                             [&](int number) { return sigismember(&pending, number) == 1; });
}

bool user_agrees(const char* question) {
  std::fprintf(stderr, "%s [y/N] ", question);
  std::string answer;
  for (char c = 0; c != '\n' && answer.size() < limits::kib; answer += c) {
    for (pollfd input{STDIN_FILENO, POLLIN, 0}; poll(&input, 1, 100) == 0;)
      if (interruption_is_pending()) throw Interrupted();
    if (read(STDIN_FILENO, &c, 1) != 1) return false;
  }
  return equal_nocase(trim(answer), "y") || equal_nocase(trim(answer), "yes");
}

std::string opening(const plan::Task& task) {
  const std::size_t tasks = task.aftermath ? 6 : 5;
  const auto start = fmt::format("First, up to {} tasks run with no fault", tasks);
  if (!task.effects || task.effects->empty())
    return fmt::format("{}. Whatever they write is real, and will be counted.", start);
  std::size_t writes = 0;
  for (const auto& effect : *task.effects) writes += static_cast<std::size_t>(effect.max);
  return fmt::format("{}; their effects are up to {}.", start,
                     counted(tasks * writes, "real write"));
}

std::string sentences_of(const explore::Forecast& forecast, Duration budget) {
  auto text = fmt::format("{} to explore with {}, for at most {}. That may cause up to {} ({}).",
                          counted(forecast.calls, "call"), counted(forecast.cases, "fault"),
                          show(budget), counted(forecast.writes, "real write"),
                          forecast.written.empty() ? "with no fault the task makes none"
                                                   : join(forecast.written, ", "));
  if (forecast.model_calls > 0)
    text += fmt::format(" It may call the model some {} times.", forecast.model_calls);
  return text + "\n";
}

}  // namespace

bool ask_first(const Arguments& arguments, const plan::Plan& plan) {
  const auto remote = explore::remote_upstreams(plan);
  announce(opening(plan.task));
  if (remote.empty()) return false;
  const auto warning = fmt::format("{} not local: {}",
                                   remote.size() == 1 ? "this upstream is" : "these upstreams are",
                                   join(remote, ", "));
  if (!arguments.has("--yes") && isatty(STDIN_FILENO) != 1)
    throw UsageError(
        "nothing was run. Exploring repeats the task many times, with real calls and real writes, "
        "and {}. Add --yes to allow that, or use local upstreams.",
        warning);
  announce("The calls will be real, and " + warning + ".");
  if (arguments.has("--yes")) return false;
  if (!user_agrees("Run those tasks?")) throw RunError("nothing was run");
  return true;
}

bool tell_forecast(const explore::Forecast& forecast, Duration budget, bool asks) {
  announce(sentences_of(forecast, budget));
  return !asks || user_agrees("Go on?");
}

}  // namespace squall::cli
