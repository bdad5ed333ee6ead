#pragma once

#include <functional>
#include <vector>

namespace squall {

// A vector of `convert(item)` for each item. `convert` may be a pointer to a member.
template <class T>
std::vector<T> map_to(const auto& items, const auto& convert) {
  std::vector<T> converted;
  converted.reserve(items.size());
  for (const auto& item : items) converted.emplace_back(std::invoke(convert, item));
  return converted;
}

}  // namespace squall
