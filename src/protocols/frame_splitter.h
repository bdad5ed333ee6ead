#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace squall::protocols {

// Cuts a stream into frames that state their own size, changing no byte. A frame over
// limits::held_frame_bytes is not held: it comes out in pieces, the first of which has its header.
class FrameSplitter {
 public:
  // The size of the frame that begins so, header included; nothing until its header is whole.
  using SizeOf = std::optional<std::uint64_t> (*)(std::string_view start);
  struct Piece {
    std::string bytes;
    bool begins = false;  // a frame
    bool whole = false;
  };

  explicit FrameSplitter(SizeOf size_of) : size_of_(size_of) {}

  std::vector<Piece> feed(std::string_view bytes);
  // What is held of a frame that never ended.
  std::string rest();

 private:
  SizeOf size_of_;
  std::string held_;
  std::uint64_t passing_ = 0;  // what is still to come of a long frame
};

std::uint64_t big_endian(std::string_view bytes);
std::string big_endian(std::uint64_t number, std::size_t bytes);

}  // namespace squall::protocols
