#pragma once

#include <cstdint>
#include <string_view>

namespace squall::blast {

enum class Cohort { none, control, treatment };

// `percent` of all keys are treated. The same share again, or all that remain, is the control
// group.
Cohort cohort_of(std::uint64_t seed, std::string_view key, double percent);

}  // namespace squall::blast
