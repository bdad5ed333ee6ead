#include "report/status.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "cli/conclude.h"
#include "plan/load.h"

namespace squall::cli {
namespace {

ExitCode status(const Arguments& arguments) {
  const auto plan = plan::load(arguments.file, plan::Use::record);
  check_outputs(arguments);
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const auto today = std::chrono::floor<std::chrono::days>(now);
  const auto standings = ledger::standings(plan, today);

  const bool aside = output_takes_stdout(arguments);
  const auto style = report::style_for(aside ? STDERR_FILENO : STDOUT_FILENO);
  write_file(aside ? "/dev/stderr" : "-", report::status_table(standings, style, now));
  if (const auto path = arguments.one("--json"))
    write_file(*path, report::status_json(standings, today));

  const auto any = [&](judge::Status wanted) {
    return std::ranges::any_of(standings.experiments,
                               [&](const ledger::Standing& one) { return one.status == wanted; });
  };
  if (any(judge::Status::open)) return ExitCode::open;
  return any(judge::Status::inconclusive) ? ExitCode::inconclusive : ExitCode::ok;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show where each experiment stands, without running anything",
          .options = {{.name = "--json",
                       .value = "PATH",
                       .help = "Write the same as JSON; - is standard output"}},
          .examples = {"squall status", "squall status --json -"},
          .run = status};
}

}  // namespace squall::cli
