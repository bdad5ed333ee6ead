#pragma once

#include <string>

#include "gateway/experiments.h"

namespace squall::gateway {

// In Prometheus's text format.
std::string metrics(Listeners& listeners, const Experiments& experiments, bool last_reload_worked);

}  // namespace squall::gateway
