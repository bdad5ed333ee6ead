#include "plan/plan.h"

#include <algorithm>
#include <cmath>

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

const Dependency* Plan::dependency(std::string_view name) const {
  return named(dependencies, name);
}

const Experiment* Plan::experiment(std::string_view name) const { return named(experiments, name); }

}  // namespace squall::plan
