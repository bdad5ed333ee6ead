#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace squall::tasks {

// `merged` is a process whose two streams share one pipe.
enum class Stream { out, err, merged };

struct Line {
  std::uint64_t number = 0;
  Stream stream = Stream::merged;
  std::string text;
};

// The last lines of some output, blank ones aside.
class Tail {
 public:
  explicit Tail(std::size_t most) : most_(most) {}
  void add(std::uint64_t number, Stream stream, std::string_view text);
  const std::deque<Line>& lines() const { return lines_; }

 private:
  std::size_t most_;
  std::deque<Line> lines_;
};

struct CrashReport {
  std::uint64_t from = 0;  // the number of its first line
  std::string headline;
};

// The uncaught-exception report of Node, Python, the JVM, Go or Rust, if the output ends in one.
std::optional<CrashReport> crash_report(const Tail& tail, int exit_code);

}  // namespace squall::tasks
