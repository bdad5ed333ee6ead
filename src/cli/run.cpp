#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "base/random.h"
#include "base/text.h"
#include "cli/choose.h"
#include "cli/conclude.h"
#include "cli/printer.h"
#include "lab/lab.h"
#include "plan/load.h"
#include "report/terminal.h"

namespace squall::cli {
namespace {

// On a terminal, one line that each step overwrites; in a log, a line for each.
class Progress {
 public:
  ~Progress() { clear(); }

  void show(const std::string& step) {
    clear();
    const auto room = static_cast<std::size_t>(std::max(style_.width, 20) - 4);
    shown_ = in_place_;
    std::fputs((in_place_ ? "… " + shorten(step, room) : "… " + step + "\n").c_str(), stderr);
  }

  void clear() {
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

 private:
  report::Style style_ = report::style_for(STDERR_FILENO);
  bool in_place_ = style_.colour;
  bool shown_ = false;
};

std::uint64_t seed_of(const Arguments& arguments) {
  const auto given = arguments.one("--seed");
  if (!given) return mix(0, random_hex(16)) % 1'000'000;
  const auto seed = parse_number<std::uint64_t>(*given);
  if (!seed)
    throw UsageError(
        fmt::format("--seed takes a whole number from 0 up, not \"{}\"", printable(*given)));
  return *seed;
}

std::vector<lab::Order> orders_for(const Arguments& arguments, const plan::Plan& plan,
                                   ledger::Record& record, std::uint64_t& seed) {
  std::vector<lab::Order> orders;
  std::optional<std::uint64_t> replayed;
  for (const auto* experiment : choose(plan, arguments.many("NAME"))) {
    auto& order = orders.emplace_back(lab::Order{experiment, seed, experiment->trials});
    const auto rerun = record.rerun(*experiment);
    if (!rerun || (arguments.has("--seed") && rerun->seed != seed)) continue;
    order = {experiment, rerun->seed, rerun->trials};
    replayed = replayed.value_or(rerun->seed);
  }
  // The run takes the seed that it replays, so that the one it prints reproduces it.
  for (auto& order : orders)
    if (order.seed == seed) order.seed = replayed.value_or(seed);
  seed = replayed.value_or(seed);
  return orders;
}

ExitCode run(const Arguments& arguments) {
  auto seed = seed_of(arguments);
  const auto plan = plan::load(arguments.file, plan::Use::run);
  check_outputs(arguments);
  ledger::Record record(plan);
  const auto orders = orders_for(arguments, plan, record, seed);
  judge::RunResult result{.run = lab::new_run_id(),
                          .seed = seed,
                          .started = utc_now(),
                          .by = who_is_running(plan.folder),
                          .commit = agent_commit(plan.folder)};
  result.history = lab::history_path(plan, result.run);

  Printer printer(arguments);
  Progress progress;
  const lab::Observer observer{[&](const std::string& step) { progress.show(step); },
                               [&](judge::ExperimentResult experiment) {
                                 progress.clear();
                                 record.settle(experiment);
                                 printer.print(experiment);
                                 result.experiments.push_back(std::move(experiment));
                               }};
  std::optional<std::string> unwritten;
  try {
    unwritten = lab::run(plan, orders,
                         {.run = result.run,
                          .seed = seed,
                          .started = result.started,
                          .by = result.by,
                          .commit = result.commit},
                         observer);
  } catch (const Error&) {
    // What was found before the run stopped is kept, but no report may pass for the whole run's.
    progress.clear();
    if (!result.experiments.empty()) conclude({}, result, &record);
    throw;
  }
  printer.print_summary(result);
  if (unwritten) std::fputs(("squall: " + *unwritten + "\n").c_str(), stderr);
  const auto code = conclude(arguments, result, &record);
  return unwritten && code == ExitCode::ok ? ExitCode::inconclusive : code;
}

}  // namespace

Command run_command() {
  return {"run",
          "Run experiments on the agent, and judge what became of its tasks",
          with_output_options(
              {{"NAME", "NAME", "Experiments to run (default all)", Option::Takes::many},
               {"--seed", "N", "Replay the fault decisions of an earlier run"}}),
          {"squall run", "squall run calendar-down --seed 7",
           "squall run --json result.json --html report.html"},
          run};
}

}  // namespace squall::cli
