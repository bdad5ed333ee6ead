#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "base/time.h"

namespace squall::blast {

// Tells from samples of a queue's length whether it has begun to grow. A burst that is draining,
// or growth no faster than before the fault, does not count.
class Backlog {
 public:
  // `own_messages` is how many canaries may be waiting in the queue at once.
  explicit Backlog(int own_messages) : own_messages_(own_messages) {}

  // Samples from before any task was treated are the baseline, and the first sample always is.
  void add(Duration at, std::int64_t length, bool before_fault);
  void start_again() { *this = Backlog(own_messages_); }
  std::optional<std::string> growth() const;

 private:
  struct Sample {
    Duration at{};
    std::int64_t length = 0;
  };
  double expected_at(Duration time) const;

  int own_messages_;
  std::optional<Sample> first_;
  Sample last_before_fault_;
  std::int64_t peak_before_fault_ = 0;
  std::deque<Sample> recent_;
};

}  // namespace squall::blast
