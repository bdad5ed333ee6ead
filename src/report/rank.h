#pragma once

#include <functional>
#include <map>
#include <type_traits>
#include <vector>

namespace squall::report {

// Highest key first; equals keep their order. Not std::stable_sort, because clang 19 reports a
// deprecation inside libstdc++ 12's.
template <class Item, class Key>
void rank(std::vector<Item>& items, Key key) {
  std::multimap<std::decay_t<std::invoke_result_t<Key, Item&>>, Item, std::greater<>> ranked;
  for (auto& item : items) {
    auto place = std::invoke(key, item);
    ranked.emplace(std::move(place), std::move(item));
  }
  items.clear();
  for (auto& [place, item] : ranked) items.push_back(std::move(item));
}

}  // namespace squall::report
