#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace squall {

// A text with some encoding undone.
struct Reading {
  struct Source {
    std::size_t from = 0;
    std::size_t to = 0;
  };
  std::string text;
  std::vector<Source> sources;  // for each byte, the stretch of the original that stands for it
};

// What else the text may be saying. First, whatever in it is base64, decoded from each place at
// which it may have begun. Then the text with percent and backslash escapes undone, up to three
// times over.
std::vector<Reading> readings_of(std::string_view text);

}  // namespace squall
