#include "judge/judge.h"

#include <filesystem>

#include "cli/conclude.h"
#include "cli/flags.h"
#include "cli/printer.h"
#include "report/reasons.h"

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

ExitCode judge_again(const Arguments& arguments) {
  const auto path = *arguments.one("HISTORY");
  check_outputs(arguments);
  auto result = report::in_words(judge::judge_file(path));
  if (result.experiments.empty()) throw UsageError("the history names no experiment");
  ledger::Record(project_of(arguments, path), arguments.ledger).recall(result);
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
          "Use it to write another report of an earlier run.",
      .options = with_output_options(
          {{"HISTORY", "HISTORY", "A file in .squall/histories/; each run ends by naming its own",
            Option::Takes::one, true},
           ledger_option()}),
      .examples = {"squall judge .squall/histories/20261225-031638-3fa9c2.jsonl --json -"},
      .judges = true,
      .run = judge_again};
}

}  // namespace squall::cli
