#pragma once

#include <string>

#include "gateway/experiments.h"

namespace squall::gateway {

// In Prometheus's text format.
std::string metrics(Doors& doors, const Experiments& experiments, bool last_reload_worked);

}  // namespace squall::gateway
