#pragma once

#include <string>
#include <vector>

#include "survey/order.h"
#include "survey/sketch.h"

namespace squall::survey {

struct Draft {
  std::string text;  // the experiment file
  Duration deadline{};
  std::vector<std::string> experiments;
  plan::Pairs owed;  // secrets that the file takes from variables which are not yet set
};

// The sketch must have a dependency.
Draft draft_of(const Order& order, const Sighting& sighting, const Sketch& sketch,
               const Redactor& redactor);

}  // namespace squall::survey
