#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"

namespace squall::blast {

// How untreated requests to one upstream fared.
struct Health {
  // Bucket n counts waits for a reply's first byte of less than 2^n ms; the last, all the rest.
  static constexpr std::size_t buckets = 20;
  static std::size_t bucket_of(Duration wait);
  static Duration bound_of(std::size_t bucket) { return 1ms * (1 << bucket); }

  std::array<std::uint64_t, buckets> waits{};
  std::uint64_t errors = 0;

  std::uint64_t total() const;
  Health since(const Health& earlier) const;
};

// The wait past which a request counts as slow: far beyond all but a hundredth of those `before`,
// or `otherwise` where there were too few to tell.
Duration slow_after(const Health& before, Duration otherwise);

// How traffic has got worse, if it has beyond what chance would explain.
std::optional<std::string> worsened(const Health& before, const Health& now, Duration slow);

}  // namespace squall::blast
