#include "cli/commons_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/limits.h"
#include "base/text.h"
#include "cli/flags.h"
#include "commons/token.h"
#include "ledger/ledger.h"

namespace squall::cli {

std::string ledger_location(const Arguments& arguments) {
  if (!arguments.ledger.empty()) return arguments.ledger;
  return ledger::default_ledger(state_folder_of(arguments));
}

commons::Connection existing_commons(const Arguments& arguments) {
  const auto location = ledger_location(arguments);
  if (!ledger::is_postgres(location) && !std::filesystem::exists(location))
    throw UsageError(
        fmt::format("there is no ledger at {}; name one with --ledger or -f", printable(location)));
  return {location, limits::ledger_wait};
}

Option project_option(const std::string& help) {
  return {"--project", "NAME", fmt::format("{} (default \"{}\")", help, commons::default_project)};
}

std::string chosen_project(const Arguments& arguments) {
  auto name = arguments.one("--project").value_or(std::string(commons::default_project));
  commons::check_project_name(name);
  return name;
}

std::string chosen_action(const Arguments& arguments, const std::vector<std::string>& actions) {
  auto action = arguments.one("ACTION").value_or("");
  if (std::ranges::count(actions, action) > 0) return action;
  const auto near = nearest_word(action, actions);
  throw UsageError(near ? fmt::format("unknown action; did you mean \"{}\"?", *near)
                        : "unknown action; the actions are " + join(actions, ", "));
}

}  // namespace squall::cli
