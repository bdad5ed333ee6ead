#include "explore/explore.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/conclude.h"
#include "cli/consent.h"
#include "cli/flags.h"
#include "cli/printer.h"
#include "cli/provenance.h"
#include "explore/save.h"
#include "report/grid.h"
#include "runner/runs.h"

namespace squall::cli {
namespace {

// On a terminal, a bar that moves. In a log, a line for each step.
class ProgressBar {
 public:
  explicit ProgressBar(Duration budget) : budget_(budget) {}
  void clear() { progress_.clear(); }
  void show(const explore::Progress& now);

 private:
  Duration budget_;
  Progress progress_;
  std::string last_;
};

void ProgressBar::show(const explore::Progress& now) {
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

constexpr Duration usual_budget = 10min;

// A trial spends most of its time waiting, so there are more jobs than cores.
int usual_jobs() {
  cpu_set_t cores;
  const int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::clamp(2 * count, 2, 8);
}

explore::Options explore_options(const Arguments& arguments) {
  return {.budget = given_duration(arguments, "--budget").value_or(usual_budget),
          .jobs = given_count(arguments, "--jobs", limits::jobs).value_or(usual_jobs()),
          .most_writes = given_count(arguments, "--max-writes", 1'000'000)};
}

std::string save_failures(const Arguments& arguments, const loader::Setting& setting,
                          const explore::Outcome& outcome) {
  const auto path = arguments.one("--write");
  if (outcome.failures.empty())
    return path ? fmt::format("No failure to save, so {} was not written.\n", printable(*path))
                : "";
  if (!path)
    return "To keep a failure, copy its lines under `experiments`, or explore with --write PATH.\n";
  const auto names = explore::save(setting, *path, outcome.failures);
  if (is_standard_output(*path)) return "";
  const auto all = loader::load(*path, loader::Use::record).experiments.size() == names.size();
  return fmt::format("{} saved in {}. To reproduce:\n  squall run{}{} --seed {}\n",
                     counted(names.size(), "experiment"), printable(*path),
                     all ? "" : " " + join(names, " "), file_flag(*path), outcome.result.seed);
}

// Without a failure, the exit code is 0 only if the exploration judged at least one case, left none
// untried, and saved everything.
ExitCode exit_of(const explore::Outcome& outcome, ExitCode concluded, bool complete) {
  if (outcome.error && outcome.error->code() == ExitCode::interrupted) return ExitCode::interrupted;
  const bool doubtful = outcome.error || !complete || outcome.result.experiments.empty() ||
                        report::left_undone(outcome.result);
  return concluded == ExitCode::ok && doubtful ? ExitCode::inconclusive : concluded;
}

ExitCode explore_agent(const Arguments& arguments) {
  const auto options = explore_options(arguments);
  const auto seed = given_seed(arguments).value_or(runner::new_seed());
  loader::Setting setting(arguments.file);
  if (arguments.has("--real-time")) setting.keep_real_time();
  const auto& plan = setting.plan();
  check_outputs(arguments);
  if (const auto path = arguments.one("--write")) explore::check_savable(setting, *path);
  remark_on_capture(plan);
  const bool asks = ask_first(arguments, plan);

  Printer printer(arguments);
  ProgressBar bar(options.budget);
  const explore::Observer observer{[&](const explore::Progress& now) { bar.show(now); },
                                   [&](const explore::Forecast& forecast) {
                                     bar.clear();
                                     return tell_forecast(forecast, options.budget, asks);
                                   },
                                   [&](const judge::ExperimentResult& experiment) {
                                     bar.clear();
                                     printer.print(experiment);
                                   }};
  const auto outcome = explore::explore(setting, new_header(plan.folder, seed), options, observer);
  bar.clear();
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
          "that is not local. If it finds no failure but leaves cases untried, it exits with 3.",
      .options = with_output_options(
          {{"--budget", "DURATION", "Stop after this long (default 10m)"},
           {"--write", "PATH", "Save the failures as experiments; a file that exists is added to"},
           {"--jobs", "N",
            "Trials at once, where they share nothing (default two for each core, up to 8)"},
           {"--max-writes", "N", "Start no trial after this many real writes"},
           {"--seed", "N", "The seed of the fault decisions"},
           switch_option("--yes", "Use upstreams that are not local without asking"),
           real_time_option(),
           ledger_option()}),
      .examples = {"squall explore",
                   "squall explore --budget 3m --write found.yaml --html report.html"},
      .judges = true,
      .run = explore_agent};
}

}  // namespace squall::cli
