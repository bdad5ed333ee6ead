#pragma once

#include <algorithm>
#include <cmath>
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

}  // namespace squall
