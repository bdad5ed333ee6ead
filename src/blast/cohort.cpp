#include "blast/cohort.h"

#include "base/random.h"

namespace squall::blast {

Cohort cohort_of(std::uint64_t seed, std::string_view key, double percent) {
  const double place = static_cast<double>(mix(seed, key) >> 11) * 0x1p-53 * 100;
  if (place < percent) return Cohort::treatment;
  return place < 2 * percent ? Cohort::control : Cohort::none;
}

}  // namespace squall::blast
