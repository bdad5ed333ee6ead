#include "explore/explore.h"

#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/choose.h"
#include "cli/conclude.h"
#include "cli/printer.h"
#include "explore/reach.h"
#include "explore/save.h"
#include "lab/runs.h"

namespace squall::cli {
namespace {

constexpr Duration usual_budget = 10min;

std::optional<int> whole_number(const Arguments& arguments, const std::string& flag, int most) {
  const auto given = arguments.one(flag);
  const auto number = given ? parse_number<int>(*given) : std::nullopt;
  if (given && (!number || *number < 1 || *number > most))
    throw UsageError(fmt::format("{} takes a whole number from 1 to {}, not \"{}\"", flag, most,
                                 printable(*given)));
  return number;
}

// A trial mostly waits.
int usual_jobs() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::clamp(2 * count, 2, 8);
}

explore::Options explore_options(const Arguments& arguments) {
  const auto given = arguments.one("--budget");
  const auto budget = given ? parse_duration(*given) : usual_budget;
  if (!budget || *budget <= 0us || *budget > limits::longest_duration)
    throw UsageError(
        fmt::format("--budget takes a duration such as 90s or 5m, not \"{}\"", printable(*given)));
  return {.budget = *budget,
          .jobs = whole_number(arguments, "--jobs", limits::jobs).value_or(usual_jobs()),
          .most_writes = whole_number(arguments, "--max-writes", 1'000'000)};
}

void announce(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

// While trials run, signals are blocked until the loop takes them.
bool interruption_waits() {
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
      if (interruption_waits()) throw Interrupted();
    if (read(STDIN_FILENO, &c, 1) != 1) return false;
  }
  return equal_nocase(trim(answer), "y") || equal_nocase(trim(answer), "yes");
}

std::string opening(const plan::Task& task) {
  const auto* start = "First, up to 5 tasks run with no fault";
  if (!task.effects || task.effects->empty())
    return fmt::format("{}. Whatever they write is real, and will be counted.", start);
  std::size_t writes = 0;
  for (const auto& effect : *task.effects) writes += static_cast<std::size_t>(effect.max);
  return fmt::format("{}; their effects are up to {}.", start, counted(5 * writes, "real write"));
}

// Returns whether a person is to be asked again, once the writes have been counted.
bool ask_first(const Arguments& arguments, const plan::Plan& plan) {
  const auto remote = explore::remote_upstreams(plan);
  announce(opening(plan.task));
  if (remote.empty()) return false;
  const auto warning = fmt::format("not local: {}", join(remote, ", "));
  if (!arguments.has("--yes") && isatty(STDIN_FILENO) != 1)
    throw UsageError(fmt::format(
        "nothing was run. Exploring repeats the task many times, with real calls and real writes, "
        "and {} {}. Add --yes to allow that, or use local upstreams.",
        remote.size() == 1 ? "this upstream is" : "these upstreams are", warning));
  announce("Calls will go to what is " + warning + ".");
  if (arguments.has("--yes")) return false;
  if (!user_agrees("Run those tasks?")) throw RunError("nothing was run");
  return true;
}

std::string sentences_of(const explore::Forecast& forecast, Duration budget) {
  auto text =
      fmt::format("{} to explore with {}, for at most {}. That may cause up to {} ({}).",
                  counted(forecast.calls, "call"), counted(forecast.cases, "fault"), show(budget),
                  counted(static_cast<std::size_t>(forecast.writes), "real write"),
                  forecast.written.empty() ? "with no fault the task makes none"
                                           : join(forecast.written, ", "));
  if (forecast.model_calls > 0)
    text += fmt::format(" It may call the model some {} times.", forecast.model_calls);
  return text + "\n";
}

// On a terminal, a bar that moves. In a log, a line for each step.
class Gauge {
 public:
  explicit Gauge(Duration budget) : budget_(budget) {}
  void clear() { progress_.clear(); }

  void show(const explore::Progress& now) {
    const auto total = now.tried + now.left;
    const auto counts = total == 0 ? "" : fmt::format("{}/{} ", now.tried, total);
    if (!progress_.in_place()) {
      if (std::exchange(last_, now.doing) != now.doing) progress_.show(counts + now.doing);
      return;
    }
    constexpr int width = 16;
    // Whichever runs out first ends the exploration.
    const double share = std::max(
        seconds(now.elapsed) / seconds(budget_),
        static_cast<double>(now.tried) / static_cast<double>(std::max<std::size_t>(total, 1)));
    std::string bar;
    for (int i = 0; i < width; ++i) bar += i < std::lround(share * width) ? "#" : "-";
    const auto clock = [](Duration time) {
      return fmt::format("{}:{:02}", time / 1min, time % 1min / 1s);
    };
    progress_.show(fmt::format("[{}] {}{} found, {} of {}, {}", bar, counts, now.found,
                               clock(now.elapsed), clock(budget_), now.doing));
  }

 private:
  Duration budget_;
  Progress progress_;
  std::string last_;
};

std::string save_failures(const Arguments& arguments, const plan::Setting& setting,
                          const explore::Outcome& outcome) {
  const auto path = arguments.one("--write");
  if (outcome.failures.empty())
    return path ? fmt::format("No failure to save, so {} was not written.\n", printable(*path))
                : "";
  if (!path)
    return "To keep a failure, copy its lines under `experiments`, or explore with --write PATH.\n";
  const auto names = explore::save(setting, *path, outcome.failures);
  if (is_standard_output(*path)) return "";
  const auto all = plan::load(*path, plan::Use::record).experiments.size() == names.size();
  return fmt::format("{} saved in {}. To reproduce:\n  squall run{}{} --seed {}\n",
                     counted(names.size(), "experiment"), printable(*path),
                     all ? "" : " " + join(names, " "), file_flag({.file = *path}),
                     outcome.result.seed);
}

// A failure that was found stands. Short of that, an exploration vouches for nothing unless it
// judged a case and kept its record.
ExitCode exit_of(const explore::Outcome& outcome, ExitCode concluded, bool complete) {
  if (outcome.error && outcome.error->code() == ExitCode::interrupted) return ExitCode::interrupted;
  const bool doubtful = outcome.error || !complete || outcome.result.experiments.empty();
  return concluded == ExitCode::ok && doubtful ? ExitCode::inconclusive : concluded;
}

ExitCode explore_agent(const Arguments& arguments) {
  const auto options = explore_options(arguments);
  const auto seed = given_seed(arguments).value_or(lab::new_seed());
  const plan::Setting setting(arguments.file);
  const auto& plan = setting.plan();
  check_outputs(arguments);
  if (const auto path = arguments.one("--write")) explore::check_savable(setting, *path);
  const bool asks = ask_first(arguments, plan);

  Printer printer(arguments);
  Gauge gauge(options.budget);
  const explore::Observer observer{[&](const explore::Progress& now) { gauge.show(now); },
                                   [&](const explore::Forecast& forecast) {
                                     gauge.clear();
                                     announce(sentences_of(forecast, options.budget));
                                     return !asks || user_agrees("Go on?");
                                   },
                                   [&](const judge::ExperimentResult& experiment) {
                                     gauge.clear();
                                     printer.print(experiment);
                                   }};
  const auto outcome = explore::explore(setting,
                                        {.run = lab::new_run_id(),
                                         .seed = seed,
                                         .started = utc_now(),
                                         .by = who_is_running(plan.folder),
                                         .commit = agent_commit(plan.folder)},
                                        options, observer);
  gauge.clear();
  printer.print_summary(outcome.result);
  bool complete = !outcome.unwritten;
  if (outcome.unwritten) announce("squall: " + *outcome.unwritten);
  try {
    printer.write(save_failures(arguments, setting, outcome));
  } catch (const Error& error) {
    announce(fmt::format("squall: {}", error.what()));
    complete = false;
  }
  if (outcome.error) announce(fmt::format("squall: {}", outcome.error->what()));
  return exit_of(outcome, conclude(arguments, outcome.result), complete);
}

}  // namespace

Command explore_command() {
  return {
      .name = "explore",
      .summary = "Find failures with no experiment written",
      .description =
          "It watches the agent work, tries the faults that fit each of its calls, and reports "
          "each way in which it breaks. It reads the experiment file without its `experiments`. "
          "Every trial makes real calls and real writes, so it asks before it uses an upstream "
          "that is not local.",
      .options = with_output_options(
          {{"--budget", "DURATION", "Stop after this long (default 10m)"},
           {"--write", "PATH", "Save the failures as experiments; a file that exists is added to"},
           {"--jobs", "N",
            "Trials at once, where they share nothing (default two for each core, up to 8)"},
           {"--max-writes", "N", "Start no trial after this many real writes"},
           {"--seed", "N", "The seed of the fault decisions"},
           {"--yes", "", "Use upstreams that are not local without asking", Option::Takes::nothing},
           ledger_option()}),
      .examples = {"squall explore",
                   "squall explore --budget 3m --write found.yaml --html report.html"},
      .judges = true,
      .run = explore_agent};
}

}  // namespace squall::cli
