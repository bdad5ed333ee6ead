#include "plan/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/secret_syntax.h"
#include "base/text.h"

namespace squall::plan {
namespace {

template <class Named>
const Named* named(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

int Load::tasks() const {
  return static_cast<int>(std::clamp(std::round(per_second * seconds(duration)), 1.0, 1e9));
}

std::string Dependency::where() const {
  if (protocol->on_machine()) return "this machine";
  return command ? "`" + command->written + "`" : without_secrets(upstream.origin());
}

const Dependency* Plan::dependency(std::string_view name) const {
  return named(dependencies, name);
}

const Dependency* Plan::dependency_that(bool protocols::Protocol::* trait) const {
  const auto found = std::ranges::find_if(
      dependencies, [&](const Dependency& dependency) { return dependency.protocol->*trait; });
  return found == dependencies.end() ? nullptr : &*found;
}

const Experiment* Plan::experiment(std::string_view name) const { return named(experiments, name); }

std::string Plan::no_such_experiment(std::string_view name) const {
  std::vector<std::string> known;
  known.reserve(experiments.size());
  for (const auto& each : experiments) known.push_back(each.name);
  const auto near = nearest_word(name, known);
  return fmt::format("{} has no experiment called \"{}\"; {}", printable(file),
                     printable(shorten(name, 100)),
                     near ? fmt::format("did you mean \"{}\"?", *near)
                          : "it has " + (known.empty() ? "none" : join(known, ", ")));
}

}  // namespace squall::plan
