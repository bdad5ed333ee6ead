#include <fmt/core.h>

#include <iostream>

#include "base/limits.h"
#include "base/text.h"
#include "cli/admin_client.h"

namespace squall::cli {
namespace {

void print_ids(AdminClient& client, const gateway::Keys& asked) {
  const auto ids = client.call<gateway::TaskIds>("POST", "/v1/task-ids", json::to_text(asked)).ids;
  for (std::size_t i = 0; i < std::min(ids.size(), asked.keys.size()); ++i)
    fmt::print("{} {}\n", printable(ids[i]), printable(asked.keys[i]));
}

ExitCode lookup(const Arguments& arguments) {
  gateway::Keys asked;
  if (const auto key = *arguments.one("KEY"); key != "-") {
    asked.keys = {key};
  } else {
    for (std::string line; std::getline(std::cin, line);)
      if (!trim(line).empty()) asked.keys.emplace_back(trim(line));
  }
  AdminClient client(arguments);
  for (auto from = asked.keys.begin(); from != asked.keys.end();) {
    const auto to = from + std::min<std::ptrdiff_t>(limits::asked_keys, asked.keys.end() - from);
    print_ids(client, {{from, to}});
    from = to;
  }
  return ExitCode::ok;
}

}  // namespace

Command lookup_command() {
  return {.name = "lookup",
          .summary = "Show the id under which a user's task is recorded",
          .description =
              "squall stores no user's key, only a salted digest of it. This asks the gateway for "
              "that id, and prints it before the key. To go from an id in a report to its key, "
              "give it the keys in your own logs.",
          .options = {required({"KEY", "KEY",
                                "A task's key, or - for one on each line of standard input"}),
                      admin_option()},
          .examples = {"squall lookup req-1042"},
          .run = lookup};
}

}  // namespace squall::cli
