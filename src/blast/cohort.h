#pragma once

#include <cstdint>
#include <string_view>

namespace squall::blast {

enum class Cohort { none, control, treatment };

// `percent` of all keys are treated, and as many again, where there are, are the control.
Cohort cohort_of(std::uint64_t seed, std::string_view key, double percent);

}  // namespace squall::blast
