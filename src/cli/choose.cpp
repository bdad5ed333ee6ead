#include "cli/choose.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/regex.h"
#include "base/text.h"
#include "plan/load.h"

namespace squall::cli {

std::vector<const plan::Experiment*> choose(const plan::Plan& plan,
                                            const std::vector<std::string>& names) {
  std::vector<const plan::Experiment*> chosen;
  for (const auto& experiment : plan.experiments) {
    if (names.empty() || std::ranges::count(names, experiment.name) > 0)
      chosen.push_back(&experiment);
  }
  for (const auto& name : names)
    if (plan.experiment(name) == nullptr) throw UsageError(plan.no_such_experiment(name));
  return chosen;
}

Choices experiment_choices(const std::string& file) {
  // Reading a pipe would hold up the user's shell.
  if (std::filesystem::exists(file) && !std::filesystem::is_regular_file(file)) return {};
  const auto plan = plan::load(file, plan::Use::record);
  Choices choices;
  choices.reserve(plan.experiments.size());
  for (const auto& experiment : plan.experiments)
    choices.push_back({experiment.name, experiment.question});
  return choices;
}

std::optional<std::uint64_t> given_seed(const Arguments& arguments) {
  const auto given = arguments.one("--seed");
  const auto seed = given ? parse_number<std::uint64_t>(*given) : std::nullopt;
  if (given && !seed)
    throw UsageError(
        fmt::format("--seed takes a whole number from 0 up, not \"{}\"", printable(*given)));
  return seed;
}

// parse_duration() stops at the longest wait, which is short for an age.
std::optional<Duration> parse_age(std::string_view text) {
  static const Regex whole_days(R"((?i)^\s*(\d{1,5})\s*(?:d|days?)\s*$)");
  if (!whole_days.found_in(text)) return parse_duration(text);
  return *parse_number<int>(whole_days.replace(text, R"(\1)")) * 24h;
}

std::string file_flag(const Arguments& arguments) {
  return arguments.file == plan::default_file ? ""
                                              : " -f " + printable(shell_quote(arguments.file));
}

}  // namespace squall::cli
