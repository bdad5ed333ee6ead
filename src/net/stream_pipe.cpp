#include "base/limits.h"
#include "net/stream.h"

namespace squall::net {
namespace {

// What a pipe takes before its writer is congested.
constexpr std::size_t pipe_bytes = 64 * limits::kib;

}  // namespace

void Stream::join(Stream& client) {
  accepted_ = true;
  pipe_ = std::make_unique<Pipe>(Pipe{.other = &client});
  client.pipe_ = std::make_unique<Pipe>(Pipe{.other = this});
}

std::size_t Stream::send_to_pipe(std::string_view first, std::string_view second) {
  auto* other = pipe_->other;
  if (other == nullptr) return first.size() + second.size();
  auto& unread = other->pipe_->unread;
  const auto before = unread.size();
  unread += first.substr(0, pipe_bytes - unread.size());
  unread += second.substr(0, pipe_bytes - unread.size());
  other->readable_ = true;
  if (!other->paused_) other->wake();
  return unread.size() - before;
}

// The owner may close the stream in any of its callbacks.
void Stream::pump_pipe() {
  if (pipe_ && congested()) flush();
  if (!pipe_ || (paused_ && pipe_->other != nullptr)) return;
  readable_ = false;
  if (!pipe_->unread.empty()) {
    std::string bytes;
    bytes.swap(pipe_->unread);
    if (pipe_->other != nullptr && pipe_->other->congested()) pipe_->other->wake();
    owner_->on_data(*this, bytes);
  }
  if (!pipe_ || !pipe_->end) return;
  if (*pipe_->end != End::closed) return end(*pipe_->end);
  if (!std::exchange(peer_finished_, true)) owner_->on_end(*this, End::closed);
}

void Stream::finish_pipe() {
  if (!pipe_ || pipe_->other == nullptr) return;
  pipe_->other->pipe_->end = End::closed;
  pipe_->other->readable_ = true;
  pipe_->other->wake();
}

void Stream::leave_pipe(End how) {
  if (auto* other = pipe_->other) {
    other->pipe_->unread.append(unsent_, sent_);
    if (how == End::reset && other->accepted_) other->pipe_->unread.clear();
    other->pipe_->end = how;
    other->pipe_->other = nullptr;
    other->wake();
  }
  pipe_.reset();
  std::string().swap(unsent_);
  sent_ = 0;
}

void Stream::refuse(const Failure& why) {
  if (pipe_ && pipe_->other != nullptr) {
    pipe_->other->failure_ = std::make_unique<Failure>(why);
    leave_pipe(End::unreachable);
  }
  close();
}

void Stream::divert(std::shared_ptr<const Destination> destination) {
  if (auto* other = pipe_ ? std::exchange(pipe_->other, nullptr) : nullptr) {
    other->unsent_.replace(0, std::exchange(other->sent_, 0), pipe_->unread);
    other->pipe_.reset();
    other->dial(std::move(destination));
  }
  close();
}

}  // namespace squall::net
