#include "cli/choose.h"

#include <algorithm>
#include <filesystem>

#include "loader/load.h"

namespace squall::cli {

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
  if (std::filesystem::exists(file) && !std::filesystem::is_regular_file(file)) return {};
  const auto plan = loader::load(file, loader::Use::record);
  Choices choices;
  choices.reserve(plan.experiments.size());
  for (const auto& experiment : plan.experiments)
    choices.push_back({experiment.name, experiment.question});
  return choices;
}

}  // namespace squall::cli
