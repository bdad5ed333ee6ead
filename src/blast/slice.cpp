#include "blast/slice.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace squall::blast {
namespace {

constexpr unsigned all_endings = 256;
constexpr int decimal_endings = 100;

bool is_decimal(unsigned ending) { return ending / 16 < 10 && ending % 16 < 10; }

// A slice grows from 99 and from ff downward. So it takes 00 last, which round numbers and
// placeholders end in, and holds every smaller slice.
bool has_ending(int percent, unsigned ending) {
  const int high = static_cast<int>(ending / 16);
  const int low = static_cast<int>(ending % 16);
  if (is_decimal(ending)) return high * 10 + low >= decimal_endings - percent;
  const int others_above =
      high >= 10 ? 255 - static_cast<int>(ending) : 6 * 16 + (9 - high) * 6 + (15 - low);
  return others_above < percent * static_cast<int>(all_endings) / 100 - percent;
}

std::string spellings(unsigned digit, bool any_case) {
  return digit >= 10 && any_case ? fmt::format("{0:x}{0:X}", digit) : fmt::format("{:x}", digit);
}

}  // namespace

std::optional<unsigned> ending_of(std::string_view key) {
  key = key.substr(0, key.find(','));
  if (key.size() < 2 || !std::ranges::all_of(key, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::nullopt;
  return hex_at(key, key.size() - 2, 2);
}

bool in_slice(int percent, std::string_view key) {
  const auto ending = ending_of(key);
  return ending && has_ending(percent, *ending);
}

std::string endings_pattern(int percent, bool any_case) {
  std::vector<std::string> choices;
  for (unsigned high = 0; high < 16; ++high) {
    std::string lows;
    for (unsigned low = 0; low < 16; ++low)
      if (has_ending(percent, high * 16 + low)) lows += spellings(low, any_case);
    if (!lows.empty()) choices.push_back(fmt::format("[{}][{}]", spellings(high, any_case), lows));
  }
  return "(?:" + join(choices, "|") + ")";
}

std::string slice_pattern(int percent) {
  return "[- -+.-~]*" + endings_pattern(percent, true) + "(?:,.*)?";
}

void Arrivals::add(std::string_view key, Duration now) {
  if (const auto ending = ending_of(key)) last_seen_[*ending].store(now, std::memory_order_relaxed);
}

Arrivals::Share Arrivals::since(Duration time, int percent) const {
  Share share;
  int seen = 0;
  bool all_decimal = true;
  for (unsigned ending = 0; ending < all_endings; ++ending) {
    if (last_seen_[ending].load() <= std::max(time, 0us)) continue;
    ++seen;
    all_decimal = all_decimal && is_decimal(ending);
    share.outside_slice = share.outside_slice || !has_ending(percent, ending);
  }
  share.of_all_keys = seen / (all_decimal ? double{decimal_endings} : double{all_endings});
  return share;
}

}  // namespace squall::blast
