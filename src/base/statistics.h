#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

namespace squall {

// The Wilson score interval of a proportion; the default `z` gives 95%.
inline std::pair<double, double> wilson(double hits, double total, double z = 1.959964) {
  if (total <= 0) return {0, 1};
  const double p = std::min(hits / total, 1.0);
  const double centre = p + z * z / (2 * total);
  const double spread = z * std::sqrt(p * (1 - p) / total + z * z / (4 * total * total));
  const double scale = 1 + z * z / total;
  return {hits <= 0 ? 0 : (centre - spread) / scale, hits >= total ? 1 : (centre + spread) / scale};
}

struct Share {
  std::uint64_t count = 0;
  std::uint64_t total = 0;

  std::pair<double, double> interval(double z) const {
    return wilson(static_cast<double>(count), static_cast<double>(total), z);
  }
};

// Uses three standard deviations: the test is repeated throughout an experiment, so 95% confidence
// would raise false alarms.
inline bool surely_above(Share share, double bound) { return share.interval(3).first > bound; }

// Whether a share of bad outcomes is now over 1.5 times what it was, plus 2 points. If `before` is
// a small sample, the top of its interval is used where that is higher. If it is empty, any share
// over 2% has risen.
inline bool has_risen(Share before, Share now) {
  const double usual =
      before.total == 0
          ? 0
          : std::max(1.5 * static_cast<double>(before.count) / static_cast<double>(before.total),
                     before.interval(1).second);
  // 1.5 times a large share would be over 100%, so halfway from it to 100% also counts as a rise.
  const double ceiling = before.total == 0 ? 1 : (1 + before.interval(1).second) / 2;
  return surely_above(now, std::min(usual, ceiling) + 0.02);
}

}  // namespace squall
