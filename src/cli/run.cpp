#include <algorithm>
#include <filesystem>

#include "cli/conclude.h"
#include "cli/flags.h"
#include "cli/printer.h"
#include "cli/provenance.h"
#include "cli/schema.h"
#include "judge/judge.h"
#include "ledger/run_in_progress.h"
#include "loader/load.h"
#include "report/reasons.h"
#include "runner/runner.h"
#include "runner/runs.h"

namespace squall::cli {
namespace {

std::vector<runner::RunOptions> orders_for(const Arguments& arguments, const plan::Plan& plan,
                                           ledger::Record& record, history::Header& header) {
  auto& seed = header.seed;
  std::vector<runner::RunOptions> orders;
  std::optional<std::uint64_t> replayed;
  for (const auto* experiment : choose(plan, arguments.many("NAME"))) {
    auto& order = orders.emplace_back(runner::RunOptions{experiment, seed, experiment->trials});
    const auto rerun = record.rerun(*experiment);
    if (!rerun || (arguments.has("--seed") && rerun->seed != seed)) continue;
    // On the commit that failed, a pass needs more trials to count than another failure does.
    const auto to_pass = record.rerun(*experiment, header.commit).value_or(*rerun);
    order = {experiment, rerun->seed, to_pass.trials, rerun->trials};
    replayed = replayed.value_or(rerun->seed);
  }
  // The run adopts the seed that it replays, so that the seed it prints reproduces the run.
  for (auto& order : orders)
    if (order.seed == seed) order.seed = replayed.value_or(seed);
  seed = replayed.value_or(seed);
  return orders;
}

void allow_recording(plan::Plan& plan) {
  bool any = false;
  for (auto& dependency : plan.dependencies) {
    if (dependency.replay) dependency.replay->unrecorded = plan::Replay::Unrecorded::record;
    any = any || dependency.replay;
  }
  if (!any)
    throw UsageError(
        "--record has nowhere to save replies. Give the model a file:\n  replay: "
        "model.replay.jsonl");
}

// If the only experiments asked for have been removed from the file, reports their open failures.
std::optional<ExitCode> answer_for_removed(const Arguments& arguments) {
  if (!std::filesystem::is_regular_file(loader::chosen_file(arguments.file))) return std::nullopt;
  const auto plan = loader::load(arguments.file, loader::Use::record);
  const auto names = arguments.many("NAME");
  const auto is_missing = [&](const auto& name) { return plan.experiment(name) == nullptr; };
  if (!plan.experiments.empty() && std::ranges::none_of(names, is_missing)) return std::nullopt;
  const auto removed = ledger::Record(plan, arguments.ledger).removed_failures();
  const auto is_unknown = [&](const auto& name) {
    return is_missing(name) && std::ranges::count(removed, name, &judge::RemovedFailure::name) == 0;
  };
  if (removed.empty() || std::ranges::any_of(names, is_unknown)) return std::nullopt;
  auto result = judge::run_result(new_header(plan.folder, 0), "");
  result.removed = removed;
  check_outputs(arguments);
  Printer(arguments).print_summary(result);
  return conclude(arguments, result);
}

ExitCode run(const Arguments& arguments) {
  const auto seed = given_seed(arguments).value_or(runner::new_seed());
  keep_schema_beside(arguments.file);
  if (const auto code = answer_for_removed(arguments)) return *code;
  auto plan = loader::load(arguments.file, loader::Use::run);
  if (arguments.has("--record")) allow_recording(plan);
  if (arguments.has("--real-time")) plan.agent->real_time = true;
  check_outputs(arguments);
  ledger::Record record(plan, arguments.ledger);
  auto header = new_header(plan.folder, seed);
  const auto orders = orders_for(arguments, plan, record, header);
  remark_on(plan);
  auto result = judge::run_result(header, runner::history_path(plan, header.run));
  result.removed = record.removed_failures();
  ledger::RunInProgress so_far(record, result, orders.size());

  Printer printer(arguments);
  Progress progress;
  const runner::Observer observer{
      [&](const std::string& step) { progress.show(step); },
      [&](judge::Judgement judgement) {
        progress.clear();
        printer.print(so_far.add(report::in_words(std::move(judgement))));
      },
      [&](judge::Judgement judgement) {
        so_far.add_unfinished(report::in_words(std::move(judgement)));
      }};
  std::optional<std::string> unwritten;
  try {
    unwritten = runner::run(plan, orders, header, observer);
  } catch (const Error&) {
    // Store the results so far. Write no report, which could be mistaken for that of a complete
    // run.
    progress.clear();
    if (!result.experiments.empty()) conclude({}, result, &record);
    throw;
  }
  printer.print_summary(result);
  if (unwritten) announce("squall: " + *unwritten);
  const auto code = conclude(arguments, result, &record);
  return unwritten && code == ExitCode::ok ? ExitCode::inconclusive : code;
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run experiments on the agent, and judge its tasks",
      .description =
          "Each experiment runs a control task with no fault, and then the same task with the "
          "fault. The tasks make real calls and real writes, so point the agent at test "
          "systems; `squall check` shows what they may touch. An experiment that fails stays "
          "open until a rerun on the same seed passes, or `squall accept` covers it. Once it is "
          "committed, that holds even if it is changed or deleted: see `squall retire`.",
      .options = with_output_options(
          {{"NAME", "NAME", "Experiments to run (default all)", Option::Takes::many, false,
            experiment_choices},
           {"--seed", "N", "Replay the fault decisions of an earlier run"},
           switch_option("--record",
                         "For a model with a `replay` file: ask the real one what the "
                         "file lacks, and save the replies"),
           real_time_option(),
           ledger_option()}),
      .examples = {"squall run", "squall run calendar-down --seed 7",
                   "squall run --json result.json --html report.html"},
      .judges = true,
      .run = run};
}

}  // namespace squall::cli
