#pragma once

#include <string_view>

namespace squall::plan {

// Best first, so that the worst of several is their maximum.
enum class Verdict { recovered, degraded, inconclusive, lost, hung, corrupted };
constexpr std::string_view words(Verdict) {
  return "recovered degraded inconclusive lost hung corrupted";
}

}  // namespace squall::plan
