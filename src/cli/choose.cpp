#include "cli/choose.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "plan/load.h"

namespace squall::cli {

std::vector<const plan::Experiment*> choose(const plan::Plan& plan,
                                            const std::vector<std::string>& names) {
  std::vector<std::string> known;
  std::vector<const plan::Experiment*> chosen;
  for (const auto& experiment : plan.experiments) {
    known.push_back(experiment.name);
    if (names.empty() || std::ranges::count(names, experiment.name) > 0)
      chosen.push_back(&experiment);
  }
  for (const auto& name : names) {
    if (plan.experiment(name) != nullptr) continue;
    const auto near = nearest_word(name, known);
    throw UsageError(fmt::format(
        "{} has no experiment called \"{}\"; {}", printable(plan.file), printable(name),
        near ? fmt::format("did you mean \"{}\"?", *near) : "it has " + join(known, ", ")));
  }
  return chosen;
}

std::string file_flag(const Arguments& arguments) {
  return arguments.file == plan::default_file ? ""
                                              : " -f " + printable(shell_quote(arguments.file));
}

}  // namespace squall::cli
