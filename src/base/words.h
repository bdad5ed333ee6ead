#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// An enum gets its public spellings from a function beside it, in the order of its values:
//   constexpr std::string_view words(Mode) { return "reset lost-reply"; }
namespace squall {

template <class Enum>
constexpr std::string_view word(Enum value) {
  auto rest = words(Enum{});
  for (auto skip = static_cast<int>(value); skip > 0; --skip)
    rest.remove_prefix(rest.find(' ') + 1);
  return rest.substr(0, rest.find(' '));
}

template <class Enum>
std::vector<std::string> all_words() {
  const auto spellings = split(words(Enum{}), ' ');
  return {spellings.begin(), spellings.end()};
}

// Letter case is ignored.
template <class Enum>
constexpr std::optional<Enum> from_word(std::string_view text) {
  auto rest = words(Enum{});
  for (int value = 0;; ++value) {
    const auto space = rest.find(' ');
    if (equal_nocase(rest.substr(0, space), text)) return static_cast<Enum>(value);
    if (space == std::string_view::npos) return std::nullopt;
    rest.remove_prefix(space + 1);
  }
}

}  // namespace squall
