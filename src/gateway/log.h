#pragma once

#include <string>
#include <string_view>

#include "plan/plan.h"

namespace squall::gateway {

enum class Level { info, warning, error };
constexpr std::string_view words(Level) { return "info warning error"; }

// One line of JSON on standard error. It never blocks: if nobody reads the log, old lines are
// dropped.
void log(Level level, std::string_view event, const plan::Pairs& fields = {});

// A flat JSON object.
std::string json_object(const plan::Pairs& fields);

}  // namespace squall::gateway
