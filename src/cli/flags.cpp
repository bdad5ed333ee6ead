#include "cli/flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/limits.h"
#include "base/map_to.h"
#include "base/regex.h"
#include "base/text.h"
#include "commons/token.h"
#include "ledger/ledger.h"
#include "loader/load.h"
#include "plan/values.h"

namespace squall::cli {
namespace {

template <class Parse>
auto given_value(const Arguments& arguments, const std::string& flag, std::string_view wanted,
                 Parse parse) {
  const auto given = arguments.one(flag);
  auto value = given ? parse(*given) : std::nullopt;
  if (given && !value)
    throw UsageError("{} takes {}, not \"{}\"", flag, wanted, shorten(printable(*given), 40));
  return value;
}

// parse_duration() takes at most 30 days, which is too little for an age.
std::optional<Duration> parse_age(std::string_view text) {
  static const Regex whole_days(R"((?i)^\s*(\d{1,5})\s*(?:d|days?)\s*$)");
  if (!whole_days.found_in(text)) return parse_duration(text);
  return *parse_number<int>(whole_days.replace(text, R"(\1)")) * 24h;
}

}  // namespace

std::optional<int> given_count(const Arguments& arguments, const std::string& flag, int most) {
  return given_value(arguments, flag, fmt::format("a whole number from 1 to {}", most),
                     [&](std::string_view text) {
                       const auto number = parse_number<int>(text);
                       return number >= 1 && number <= most ? number : std::nullopt;
                     });
}

std::optional<Duration> given_duration(const Arguments& arguments, const std::string& flag,
                                       Duration least) {
  return given_value(arguments, flag, "a duration such as 90s or 5m", [&](std::string_view text) {
    const auto span = parse_duration(text);
    return span >= least && span <= limits::longest_duration ? span : std::nullopt;
  });
}

std::optional<Duration> given_age(const Arguments& arguments, const std::string& flag) {
  return given_value(arguments, flag, "a duration such as 90d or 12h", parse_age);
}

std::optional<std::uint64_t> given_seed(const Arguments& arguments) {
  return given_value(arguments, "--seed", "a whole number from 0 up", parse_number<std::uint64_t>);
}

Address given_address(const Arguments& arguments, const std::string& flag, std::string_view usual) {
  return given_value(arguments, flag, fmt::format("HOST:PORT, like {}", usual),
                     plan::parse_endpoint)
      .value_or(*parse_address(usual));
}

std::string folder_of(const Arguments& arguments) {
  return std::filesystem::absolute(arguments.file).parent_path();
}

std::string state_folder_of(const Arguments& arguments) {
  return plan::state_folder_in(folder_of(arguments));
}

std::string file_flag(const std::string& file) {
  return file == loader::default_file ? "" : " -f " + printable(shell_quote(file));
}

std::string admin_flag(const Arguments& arguments) {
  const auto admin = arguments.one("--admin");
  return admin ? " --admin " + printable(shell_quote(*admin)) : "";
}

std::vector<const plan::Experiment*> choose(const plan::Plan& plan,
                                            const std::vector<std::string>& names) {
  std::vector<const plan::Experiment*> chosen;
  for (const auto& experiment : plan.experiments) {
    if (names.empty() || std::ranges::count(names, experiment.name) > 0)
      chosen.push_back(&experiment);
  }
  for (const auto& name : names)
    if (plan.experiment(name) == nullptr)
      throw UsageError(
          plan.no_such_experiment(name) +
          (name.ends_with(".yaml") || name.ends_with(".yml") ? ". A file is named with -f" : ""));
  return chosen;
}

Choices experiment_choices(const std::string& file) {
  // Reading a pipe would hold up the user's shell.
  if (path_exists(file) && !is_plain_file(file)) return {};
  const auto plan = loader::load(file, loader::Use::record);
  return map_to<Choice>(plan.experiments,
                        [](const auto& one) { return Choice{one.name, one.question}; });
}

std::string ledger_location(const Arguments& arguments) {
  if (!arguments.ledger.empty()) return arguments.ledger;
  return ledger::default_ledger(state_folder_of(arguments));
}

commons::Connection existing_commons(const Arguments& arguments) {
  const auto location = ledger_location(arguments);
  if (!ledger::is_postgres(location) && !std::filesystem::exists(location))
    throw UsageError("there is no ledger at {}; name one with --ledger or -f", printable(location));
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
  throw UsageError("unknown action; " +
                   did_you_mean(action, actions, "the actions are " + join(actions, ", ")));
}

}  // namespace squall::cli
