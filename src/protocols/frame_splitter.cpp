#include "protocols/frame_splitter.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"

namespace squall::protocols {

std::vector<FrameSplitter::Piece> FrameSplitter::feed(std::string_view bytes) {
  const auto take = [&](std::uint64_t most) {
    const auto taken = bytes.substr(0, std::min<std::uint64_t>(most, bytes.size()));
    bytes.remove_prefix(taken.size());
    return taken;
  };
  std::vector<Piece> pieces;
  while (!bytes.empty()) {
    if (passing_ > 0) {
      pieces.push_back({std::string(take(passing_))});
      passing_ -= pieces.back().bytes.size();
      continue;
    }
    auto size = size_of_(held_);
    held_ += take(size ? *size - held_.size() : 1);
    size = size_of_(held_);
    if (!size || (*size > held_.size() && *size <= limits::held_frame_bytes)) continue;
    passing_ = *size - held_.size();
    pieces.push_back({.bytes = rest(), .begins = true, .whole = passing_ == 0});
  }
  return pieces;
}

std::string FrameSplitter::rest() { return std::exchange(held_, {}); }

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

std::string big_endian(std::uint64_t number, std::size_t bytes) {
  std::string text(bytes, '\0');
  for (auto byte = text.rbegin(); byte != text.rend(); ++byte, number >>= 8U)
    *byte = static_cast<char>(number & 0xffU);
  return text;
}

}  // namespace squall::protocols
