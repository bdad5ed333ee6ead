#pragma once

#include <string>
#include <vector>

#include "survey/draft.h"

// What squall tells the user of the run.
namespace squall::survey {

// Why no file can be made of it, with what may help; empty if one can.
std::string refusal(const Sighting& sighting, const Sketch& sketch);

// What was seen, and then what was not.
std::string account_of(const Order& order, const Sighting& sighting, const Sketch& sketch,
                       const Draft& draft);

}  // namespace squall::survey
