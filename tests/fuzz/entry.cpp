// libFuzzer's way in to the target that SQUALL_TARGET names.
#include <algorithm>
#include <array>
#include <cstdint>

#include "base/random.h"
#include "base/text.h"
#include "fuzz/targets.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace squall::fuzz {
namespace {

struct Stretch {
  std::size_t at = 0;
  std::size_t size = 0;
};

Stretch some_line(std::string_view text, Random& random) {
  const auto start = text.rfind('\n', random.next() % text.size()) + 1;
  return {start, std::min(text.find('\n', start), text.size() - 1) + 1 - start};
}

// What follows a colon in JSON or YAML, with all that it encloses.
Stretch some_value(std::string_view text, Random& random) {
  const auto colon = text.find(':', random.next() % text.size());
  const auto start =
      colon == npos ? 0 : std::min(text.find_first_not_of(' ', colon + 1), text.size());
  auto end = start;
  bool quoted = false;
  for (int depth = 0; end < text.size() && text[end] != '\n'; ++end) {
    const char c = text[end];
    if (c == '"' && (end == 0 || text[end - 1] != '\\')) quoted = !quoted;
    if (quoted) continue;
    if (depth == 0 && (c == ',' || c == '}' || c == ']')) break;
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
  }
  return {start, end - start};
}

// Changing bytes nearly always breaks the syntax, and Debian's JSON and YAML libraries report no
// coverage to climb by. These changes keep it.
std::string reshaped(std::string text, Random& random) {
  static const auto odd = split(
      R"(null true false 0 1 2 -1 0.5 1e999 2147483647 -2147483648 281474976710656 )"
      R"(9223372036854775807 18446744073709551615 "" "<script>\u001b\u0000é" [] {} [null] [{}] [7])",
      ' ');
  const auto copy = [&](Stretch stretch) { return text.substr(stretch.at, stretch.size); };
  const auto line = some_line(text, random);
  const auto value = some_value(text, random);
  switch (random.next() % 6) {
    case 0: return text.erase(line.at, line.size);
    case 1: return text.insert(line.at, copy(some_line(text, random)));
    case 2: return text.replace(value.at, value.size, copy(some_value(text, random)));
    case 3: return text.replace(value.at, value.size, odd[random.next() % odd.size()]);
    default:
      const std::size_t quote = value.size > 1 && text[value.at] == '"' ? 1 : 0;
      std::array<std::uint8_t, 512> room{};
      const auto size = std::min(value.size - 2 * quote, room.size() / 2);
      std::copy_n(text.data() + value.at + quote, size, room.begin());
      const auto changed = LLVMFuzzerMutate(room.data(), size, size + 32);
      return text.replace(value.at + quote, size, reinterpret_cast<const char*>(room.data()),
                          changed);
  }
}

}  // namespace
}  // namespace squall::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  squall::Random random(seed);
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const bool has_structure = squall::contains(text, "\":") || squall::contains(text, ": ");
  if (!has_structure || random.next() % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  return squall::fuzz::reshaped(std::string(text), random)
      .copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  squall::fuzz::SQUALL_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
