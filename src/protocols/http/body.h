#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocols/http/head.h"

namespace squall::protocols {

// Finds where a body ends without holding any of it, so every byte can be passed on as it comes.
class BodyFramer {
 public:
  void start(Framing framing, std::uint64_t length);
  // A reply's chunks are repaired where common clients would read them: a bare LF becomes CRLF, and
  // control characters and whatever follows a space after the size are left out.
  void start(const Head& head);

  // Takes the bytes that belong to the body off the front of `input`, and returns them. The
  // content, without chunk framing, is appended to `content` if that is given. What is returned is
  // good until the next call.
  std::string_view take(std::string_view& input, std::string* content = nullptr);

  bool done() const { return state_ == State::done; }
  bool malformed() const { return state_ == State::malformed; }
  bool ends_at_close() const { return state_ == State::until_close; }

 private:
  enum class State : std::uint8_t {
    done,
    malformed,
    until_close,
    counted,
    size,
    padding,
    extension,
    size_lf,
    data,
    data_cr,
    data_lf,
    trailer_start,
    trailer,
    trailer_lf,
    last_lf
  };
  std::optional<std::string_view> repair(char c);
  State after(char c);
  State after_size(char c);

  std::string repaired_;
  std::uint64_t left_ = 0;
  std::uint32_t line_ = 0;
  State state_ = State::done;
  bool repairs_ = false;
};

// The content as one chunk; empty content gives the last chunk.
std::string chunk(std::string_view content);

}  // namespace squall::protocols
