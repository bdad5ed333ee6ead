#include "judge/judge.h"

#include <filesystem>

#include "base/redact.h"
#include "cli/conclude.h"
#include "cli/flags.h"
#include "cli/printer.h"
#include "loader/load.h"
#include "report/reasons.h"
#include "runner/runs.h"

namespace squall::cli {
namespace {

namespace fs = std::filesystem;

// A history that is still in its state folder knows its ledger; any other is set against the
// file's.
plan::Plan project_of(const Arguments& arguments, const std::string& history) {
  std::error_code error;
  const auto state = fs::weakly_canonical(history, error).parent_path().parent_path();
  if (state.filename() == ".squall") return {.folder = state.parent_path()};
  return {.folder = folder_of(arguments)};
}

judge::RunResult judge_with_file(const std::string& history, const std::string& file) {
  const auto edited = loader::load(file, loader::Use::check);
  Redactor redactor;
  runner::know_secrets(edited, redactor);
  auto result = report::in_words(judge::judge_file(history, edited, redactor));
  for (auto& experiment : result.experiments)
    experiment.notes.emplace_back(
        "Judged with the edited file's `effects`, `reads`, `ignore`, `fallback`, `success`, "
        "`failure` and `warning`. "
        "Its other edits do not apply, and no further control was run.");
  return result;
}

ExitCode judge_again(const Arguments& arguments) {
  const auto path = *arguments.one("HISTORY");
  check_outputs(arguments);
  const bool rematch = arguments.has("--rematch");
  auto result =
      rematch ? judge_with_file(path, arguments.file) : report::in_words(judge::judge_file(path));
  if (result.experiments.empty()) throw UsageError("the history names no experiment");
  // What the ledger says of the run, and what was accepted, is about the run's own patterns.
  if (!rematch) ledger::Record(project_of(arguments, path), arguments.ledger).recall(result);
  Printer printer(arguments);
  for (const auto& experiment : result.experiments) printer.print(experiment);
  printer.print_summary(result);
  return conclude(arguments, result);
}

}  // namespace

Command judge_command() {
  return {
      .name = "judge",
      .summary = "Judge a saved history again",
      .description =
          "It runs nothing and stores nothing, since a history holds all that a verdict rests on. "
          "Use it to write another report of an earlier run, or to try edited patterns on one.",
      .options = with_output_options(
          {{"HISTORY", "HISTORY", "A file in .squall/histories/; each run ends by naming its own",
            Option::Takes::one, true},
           {.name = "--rematch",
            .help = "Match the experiment file's `effects`, `fallback` and signals in place of the "
                    "run's own",
            .takes = Option::Takes::nothing},
           ledger_option()}),
      .examples = {"squall judge .squall/histories/20261225-031638-3fa9c2.jsonl --json -",
                   "squall judge .squall/histories/20261225-031638-3fa9c2.jsonl --rematch"},
      .judges = true,
      .run = judge_again};
}

}  // namespace squall::cli
