#include <fmt/core.h>

#include "base/text.h"
#include "cli/admin_client.h"
#include "cli/flags.h"
#include "cli/provenance.h"

namespace squall::cli {
namespace {

// The experiment file is not read: a broken one must never stand in the way of stopping.
ExitCode halt(const Arguments& arguments) {
  const auto name = arguments.one("NAME");
  const auto body = json::to_text(gateway::Request{.by = who_is_running(folder_of(arguments))});
  const auto route = name ? experiment_route(*name, "halt") : "/v1/halt";
  const auto halted = AdminClient(arguments).call<gateway::Halted>("POST", route, body).halted;
  if (halted.empty())
    fmt::print("{}\n", name ? printable(*name) + " was not armed." : "Nothing was armed.");
  else
    fmt::print("Halted {}. No fault is in place, and held calls are released.\n",
               printable(join(halted, ", ")));
  return ExitCode::ok;
}

}  // namespace

Command halt_command() {
  return {.name = "halt",
          .summary = "Stop an experiment on the gateway, or all of them",
          .description =
              "The fault is lifted and held calls are released, while traffic goes on. It needs no "
              "experiment file, and succeeds if nothing was armed.",
          .options = {{.name = "NAME",
                       .help = "The experiment (default all)",
                       .choices = experiment_choices},
                      admin_option()},
          .examples = {"squall halt", "squall halt calendar-down"},
          .run = halt};
}

}  // namespace squall::cli
