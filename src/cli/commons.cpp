#include <fmt/core.h>

#include "base/files.h"
#include "base/limits.h"
#include "cli/flags.h"
#include "commons/archive.h"
#include "commons/intake.h"
#include "commons/server.h"
#include "gateway/log.h"
#include "runner/waiter.h"

namespace squall::cli {
namespace {

constexpr std::string_view default_commons = "127.0.0.1:7374";

commons::Options server_options(const Arguments& arguments) {
  const auto address = given_address(arguments, "--listen", default_commons);
  const auto rate = given_count(arguments, "--rate", 1'000'000).value_or(limits::writes_a_minute);
  return {ledger_location(arguments), chosen_project(arguments), address, rate,
          [](std::string_view event, const std::string& reason) {
            gateway::log(gateway::Level::error, event, {{"reason", reason}});
          }};
}

void serve_commons(const Arguments& arguments) {
  const auto options = server_options(arguments);
  // First, so that the server's threads inherit its mask of signals.
  runner::Waiter waiter;
  commons::Server server(waiter.loop(), options);
  gateway::log(gateway::Level::info, "started", {{"url", "http://" + server.address().text()}});
  try {
    while (true) waiter.turn(1min);
  } catch (const Interrupted&) {
    server.stop_listening();
    waiter.until([&] { return server.idle(); }, limits::ledger_wait);
  }
  gateway::log(gateway::Level::info, "stopped");
}

void export_commons(const Arguments& arguments) {
  if (arguments.has("FILE"))
    throw UsageError("export writes to standard output: squall commons export >FILE");
  auto connection = existing_commons(arguments);
  auto& database = connection.get();
  const auto project = chosen_project(arguments);
  while (commons::take_in(database, project)) continue;
  commons::export_all(database, [](const std::string& line) { write_file("-", line); });
}

void import_commons(const Arguments& arguments) {
  const auto file = arguments.one("FILE");
  if (!file) throw UsageError("import needs the file that `squall commons export` wrote");
  commons::Connection connection(ledger_location(arguments), limits::ledger_wait);
  const auto imported = commons::import_all(connection.get(), *file);
  write_file("-", "Imported " + describe(imported) + ".\n");
}

ExitCode run_commons(const Arguments& arguments) {
  if (!arguments.has("ACTION"))
    serve_commons(arguments);
  else if (chosen_action(arguments, {"export", "import"}) == "export")
    export_commons(arguments);
  else
    import_commons(arguments);
  return ExitCode::ok;
}

}  // namespace

Command commons_command() {
  return {
      .name = "commons",
      .summary = "Serve the shared record, or export or import it",
      .description =
          "The commons is a site and an API where a team reads its runs. `squall publish` sends "
          "runs to it, with a token from `squall token`. It needs no experiment file.",
      .options = {{.name = "ACTION",
                   .help = "`export` or `import`; with neither, it serves",
                   .choices = one_of({"export", "import"})},
                  {"FILE", "FILE", "What to import: a file that `export` wrote"},
                  {"--listen", "HOST:PORT",
                   fmt::format("The address to serve at (default {})", default_commons)},
                  project_option("The project for runs that were stored in the ledger itself"),
                  {"--rate", "N",
                   fmt::format("The most writes that a token may make in a minute (default {})",
                               limits::writes_a_minute)},
                  ledger_option()},
      .examples = {"squall commons --listen 127.0.0.1:7374", "squall commons export >commons.jsonl",
                   "squall commons import commons.jsonl"},
      .run = run_commons};
}

}  // namespace squall::cli
