#pragma once

#include <deque>
#include <optional>
#include <string>

#include "plan/fault.h"

namespace squall::faults {

// A reply's bytes on their way to the agent, each at its time, and at the pace that a `network`
// fault allows.
class ReplySchedule {
 public:
  void shape(const plan::Network& network) { network_ = network; }
  // `mark` comes back from passed() once the bytes have all been taken.
  void add(Duration due, std::string bytes, std::size_t mark = 0);
  // No more is coming. `by_close` where nothing in the bytes tells the agent so.
  void finish(bool by_close, Duration now);
  // Holds nothing back any longer.
  void release();

  std::string take(Duration now);
  bool empty() const { return pieces_.empty(); }
  std::size_t size() const { return size_; }
  std::size_t passed() const { return passed_; }
  // Whether `limit_bytes` has dropped some.
  bool cut_off() const { return cut_off_; }
  // When the next bytes are due, and the last. Both need a schedule that is not empty.
  Duration next() const;
  Duration last(Duration now) const;

 private:
  struct Piece {
    Duration due{};
    std::string bytes;
    std::size_t mark = 0;
    Duration pause{};  // after the piece before it
    std::size_t taken = 0;
  };
  Duration time_for(std::size_t bytes) const;
  std::size_t packet() const;

  plan::Network network_;
  std::deque<Piece> pieces_;
  std::size_t size_ = 0;
  std::size_t sent_ = 0;
  std::size_t passed_ = 0;
  Duration free_at_{};  // when the line has carried what was last taken
  bool cut_off_ = false;
};

}  // namespace squall::faults
