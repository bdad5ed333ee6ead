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

// This is tested again and again while an experiment runs, so 95% would raise false alarms.
inline bool surely_above(Share share, double bound) { return share.interval(3).first > bound; }

// Whether a share of bad outcomes is now over 1.5 times what it was, plus 2 points. A small sample
// `before` gets the benefit of its doubt; against an empty one, any share over 2% has risen.
inline bool has_risen(Share before, Share now) {
  const double usual =
      before.total == 0
          ? 0
          : std::max(1.5 * static_cast<double>(before.count) / static_cast<double>(before.total),
                     before.interval(1).second);
  // One and a half times a large share is more than all; halfway from it to all is still a rise.
  const double ceiling = before.total == 0 ? 1 : (1 + before.interval(1).second) / 2;
  return surely_above(now, std::min(usual, ceiling) + 0.02);
}

}  // namespace squall
