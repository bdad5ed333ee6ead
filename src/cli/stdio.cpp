
#include "cli/command.h"
#include "plan/load.h"
#include "process/stand_in.h"

namespace squall::cli {
namespace {

ExitCode stdio(const Arguments& arguments) {
  const auto name = *arguments.one("NAME");
  process::stand_in(name, arguments.many("ARGUMENT"));
  const auto [command, folder] = plan::load_stdio_server(arguments.file, name);
  process::become({command.arguments, folder}, arguments.many("ARGUMENT"));
}

}  // namespace

Command stdio_command() {
  return {"stdio",
          "Stand in for a stdio MCP server; outside a run, be that server",
          {{"NAME", "NAME", "A dependency that has a `command`", Option::Takes::one, true},
           {"ARGUMENT", "ARGUMENT", "After --, added to that command", Option::Takes::many}},
          {"squall stdio tools", "squall stdio -f /srv/agent/squall.yaml tools -- --verbose"},
          stdio};
}

}  // namespace squall::cli
