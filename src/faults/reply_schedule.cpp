#include "faults/reply_schedule.h"

#include <algorithm>

namespace squall::faults {
namespace {

// Closer together, slices would reach the agent as one read.
constexpr Duration between_slices = 1ms;
constexpr std::size_t packets_a_second = 50;

}  // namespace

void ReplySchedule::add(Duration due, std::string bytes, std::size_t mark) {
  if (cut_off_) return;
  size_ += bytes.size();
  pieces_.push_back({due, std::move(bytes), mark});
}

void ReplySchedule::finish(bool by_close, Duration now) {
  if (!network_.slow_close || cut_off_) return;
  Piece end{.pause = *network_.slow_close};
  if (!by_close && !empty() && pieces_.back().bytes.size() > pieces_.back().taken) {
    end.bytes = pieces_.back().bytes.back();
    end.mark = std::exchange(pieces_.back().mark, 0);
    pieces_.back().bytes.pop_back();
  }
  if (empty()) free_at_ = std::max(free_at_, now);
  pieces_.push_back(std::move(end));
}

void ReplySchedule::release() {
  network_ = {};
  free_at_ = 0us;
  for (auto& piece : pieces_) piece.due = piece.pause = 0us;
}

std::size_t ReplySchedule::packet() const {
  const auto most = network_.slice.value_or(std::string::npos);
  return network_.bandwidth
             ? std::clamp<std::size_t>(*network_.bandwidth / packets_a_second, 1, most)
             : most;
}

Duration ReplySchedule::time_for(std::size_t bytes) const {
  const auto share = [&](std::optional<std::size_t> of) {
    return of ? static_cast<double>(bytes) / static_cast<double>(*of) : 0;
  };
  return std::max(scaled(1s, share(network_.bandwidth)),
                  scaled(between_slices, share(network_.slice)));
}

Duration ReplySchedule::next() const {
  return std::max(pieces_.front().due, free_at_ + pieces_.front().pause);
}

Duration ReplySchedule::last(Duration now) const {
  auto time = std::max(now, free_at_);
  for (const auto& piece : pieces_)
    time = std::max(time + piece.pause, piece.due) + time_for(piece.bytes.size() - piece.taken);
  return time;
}

std::string ReplySchedule::take(Duration now) {
  std::string out;
  while (!empty() && next() <= now) {
    auto& piece = pieces_.front();
    const auto room = network_.limit_bytes.value_or(std::string::npos) - sent_;
    const auto size = std::min({piece.bytes.size() - piece.taken, packet(), room});
    out.append(piece.bytes, piece.taken, size);
    piece.taken += size;
    piece.pause = 0us;
    size_ -= size;
    sent_ += size;
    free_at_ = now + time_for(size);
    if (piece.taken == piece.bytes.size()) {
      passed_ = std::max(passed_, piece.mark);
      pieces_.pop_front();
    } else if (size == room) {
      pieces_.clear();
      size_ = 0;
      cut_off_ = true;
      if (network_.slow_close) pieces_.push_back({.pause = *network_.slow_close});
    }
  }
  return out;
}

}  // namespace squall::faults
