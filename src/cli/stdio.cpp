#include "cli/command.h"
#include "loader/load.h"
#include "process/stand_in.h"

namespace squall::cli {
namespace {

ExitCode stdio(const Arguments& arguments) {
  const auto name = *arguments.one("NAME");
  process::stand_in(name, arguments.many("ARGUMENT"));
  const auto [command, folder] = loader::load_stdio_server(arguments.file, name);
  process::become({command.arguments, folder}, arguments.many("ARGUMENT"));
}

}  // namespace

Command stdio_command() {
  return {.name = "stdio",
          .summary = "Stand in for a stdio MCP server",
          .description =
              "Put it in the agent's MCP configuration, in place of the server's own command. "
              "During a run it passes the messages through squall. At any other time it becomes "
              "the real server, and its exit code is that server's.",
          .options = {required({"NAME", "NAME", "The server: a dependency that has a `command`"}),
                      {"ARGUMENT", "ARGUMENT", "Added to that command", Option::Takes::rest}},
          .examples = {"squall stdio tools",
                       "squall stdio -f /srv/agent/squall.yaml tools -- --verbose"},
          .run = stdio};
}

}  // namespace squall::cli
