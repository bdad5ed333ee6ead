#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace squall::infer {

// `merged` is a process whose two streams share one pipe.
enum class OutputStream { out, err, merged };

struct Line {
  std::uint64_t number = 0;
  OutputStream stream = OutputStream::merged;
  std::string text;
};

// The last lines of some output, blank ones aside.
class OutputTail {
 public:
  explicit OutputTail(std::size_t most) : most_(most) {}
  void add(std::uint64_t number, OutputStream stream, std::string_view text);
  const std::deque<Line>& lines() const { return lines_; }

 private:
  std::size_t most_;
  std::deque<Line> lines_;
};

}  // namespace squall::infer
