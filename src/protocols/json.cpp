#include "protocols/json.h"

#include <algorithm>
#include <cmath>

namespace squall::protocols {
namespace {

// Boost reads 1e999 as infinity, and would write that as `Infinity`, which is not JSON.
void make_finite(bj::value& value) {
  constexpr double largest = 1e308;
  if (auto* number = value.if_double(); number != nullptr && !std::isfinite(*number))
    *number = std::isnan(*number) ? 0 : std::copysign(largest, *number);
  else if (auto* array = value.if_array())
    std::ranges::for_each(*array, make_finite);
  else if (auto* object = value.if_object())
    for (auto& member : *object) make_finite(member.value());
}

}  // namespace

bj::value parsed(std::string_view text, bool allow_invalid_utf8) {
  bj::error_code error;
  bj::parse_options options;
  options.max_depth = 128;
  options.allow_invalid_utf8 = allow_invalid_utf8;
  auto value = bj::parse(text, error, {}, options);
  make_finite(value);
  return value;
}

}  // namespace squall::protocols
