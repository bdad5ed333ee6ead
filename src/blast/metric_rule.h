#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plan/plan.h"

// `abort.prometheus`: the request, and what its answer means.
namespace squall::blast {

// May hold a password.
std::string query_url(const plan::MetricRule& rule);

// Why the answer stops the experiment. Only one with values, all within the bounds, gives nothing.
std::optional<std::string> objection(const plan::MetricRule& rule, int status,
                                     std::string_view body);

}  // namespace squall::blast
