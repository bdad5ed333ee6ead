#pragma once

#include <string>
#include <vector>

#include "base/random.h"

namespace squall::protocols {

// Ways for the bytes to arrive: whole, cut in two at every place, one at a time, and seeded cuts.
inline std::vector<std::vector<std::string>> splits_of(const std::string& bytes) {
  std::vector<std::vector<std::string>> splits;
  splits.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at)
    splits.push_back({bytes.substr(0, at), bytes.substr(at)});
  for (std::uint64_t longest = 1; longest <= 50; ++longest) {
    Random random(longest);
    auto& pieces = splits.emplace_back();
    for (std::size_t at = 0; at < bytes.size(); at += pieces.back().size())
      pieces.push_back(bytes.substr(at, 1 + random.next() % longest));
  }
  return splits;
}

}  // namespace squall::protocols
