#include "blast/cohort.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/random.h"

namespace squall::blast {
namespace {

std::array<std::size_t, 3> places_of(std::string_view key) {
  const auto hash = mix(0, key);
  return {mix(hash, 1) % limits::declined_key_bits, mix(hash, 2) % limits::declined_key_bits,
          mix(hash, 3) % limits::declined_key_bits};
}

}  // namespace

Cohort cohort_of(std::uint64_t seed, std::string_view key, double percent) {
  const double place = static_cast<double>(mix(seed, key) >> 11) * 0x1p-53 * 100;
  if (place < percent) return Cohort::treatment;
  return place < 2 * percent ? Cohort::control : Cohort::none;
}

Declined::Declined(Duration lifetime)
    : lifetime_(lifetime),
      current_(limits::declined_key_bits),
      previous_(limits::declined_key_bits) {}

void Declined::add(std::string_view key, Duration now) {
  if (now - turned_ >= lifetime_) {
    current_.swap(previous_);
    std::fill(current_.begin(), current_.end(), false);
    turned_ = now;
  }
  for (const auto place : places_of(key)) current_[place] = true;
}

bool Declined::has(std::string_view key) const {
  const auto places = places_of(key);
  const auto in = [&](const std::vector<bool>& bits) {
    return std::ranges::all_of(places, [&](std::size_t place) { return bits[place]; });
  };
  return in(current_) || in(previous_);
}

}  // namespace squall::blast
