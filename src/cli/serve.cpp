#include "base/limits.h"
#include "cli/admin_client.h"
#include "cli/flags.h"
#include "gateway/gateway.h"

namespace squall::cli {
namespace {

ExitCode serve(const Arguments& arguments) {
  const auto threads = given_count(arguments, "--threads", limits::threads).value_or(1);
  const auto drain = given_duration(arguments, "--drain", 0us).value_or(30s);
  gateway::serve({arguments.file, admin_address(arguments), threads, drain,
                  arguments.has("--takeover"), arguments.ledger, chosen_project(arguments)});
  return ExitCode::ok;
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Carry real traffic as a gateway, with nothing armed",
      .description =
          "It listens at each dependency's `listen` address, and injects no fault until `squall "
          "arm`. SIGHUP reloads the experiment file. SIGTERM or Ctrl-C lets open requests finish, "
          "and then it exits with 0.",
      .options = {admin_option(),
                  ledger_option(),
                  project_option("The project whose tokens the admin API takes"),
                  {"--threads", "N", "I/O threads (default 1)"},
                  {"--drain", "DURATION",
                   "How long open requests get to finish after SIGTERM (default 30s)"},
                  switch_option("--takeover",
                                "Replace the running gateway without refusing a connection")},
      .examples = {"squall serve", "squall serve --threads 4 --admin 127.0.0.1:7373",
                   "squall serve --takeover"},
      .run = serve};
}

}  // namespace squall::cli
