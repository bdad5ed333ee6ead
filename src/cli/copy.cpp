#include "ledger/copy.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "commons/archive.h"
#include "commons/connection.h"
#include "ledger/ledger.h"

namespace squall::cli {
namespace {

ExitCode copy_record(const Arguments& arguments) {
  if (arguments.ledger.empty())
    throw UsageError("say where to copy the ledger, with --ledger or SQUALL_LEDGER");
  const auto state = state_folder_of(arguments);
  const auto source = arguments.one("--from").value_or(ledger::default_ledger(state));
  ledger::check_location(source);
  if (!ledger::is_postgres(source) && !path_exists(source))
    throw UsageError("there is no ledger at {}; name one with --from", printable(source));

  const auto from = ledger::open_database(source, limits::ledger_wait);
  const auto to = ledger::open_database(arguments.ledger, limits::ledger_wait);
  auto copied = ledger::copy_ledger(*from, *to);
  if (!arguments.has("--from"))
    copied.runs += ledger::Ledger(state, arguments.ledger).take_in_pending();
  write_file("-",
             fmt::format("Copied {} and {} to {}; {} there already.\n", counted(copied.runs, "run"),
                         counted(copied.acceptances, "acceptance"), to->name(), copied.known));
  commons::Connection old_commons(source, limits::ledger_wait);
  commons::Connection new_commons(arguments.ledger, limits::ledger_wait);
  if (auto* database = old_commons.if_in_use())
    write_file("-", fmt::format("Copied from the commons: {}.\n",
                                describe(commons::copy_all(*database, new_commons.get()))));
  return ExitCode::ok;
}

}  // namespace

Command copy_command() {
  return {.name = "copy",
          .summary = "Copy a ledger into another, such as PostgreSQL",
          .description =
              "A ledger is the database of runs and acceptances. What the other ledger already "
              "holds is skipped, so copying twice is safe.",
          .options = {{"--from", "LEDGER", "The ledger to read (default .squall/ledger.db)"},
                      {"--ledger", "LEDGER", "The ledger to add to (default $SQUALL_LEDGER)"}},
          .examples = {"squall copy --ledger postgresql://squall@db.example.com/squall"},
          .run = copy_record};
}

}  // namespace squall::cli
