#include "net/pool.h"

#include <algorithm>

#include "base/limits.h"

namespace squall::net {

std::unique_ptr<Stream> Pool::take_idle(Stream::Owner& owner, bool make_sure) {
  while (!idle_.empty()) {
    auto idle = std::move(idle_.back());
    idle_.pop_back();
    if (idle.stream->reusable() && loop_.now() < idle.until &&
        idle.stream->generation() == destination_->generation() &&
        !(make_sure && idle.stream->has_pending_input())) {
      idle.stream->hand_to(owner);
      return std::move(idle.stream);
    }
    discard(loop_, idle.stream);
  }
  return nullptr;
}

std::unique_ptr<Stream> Pool::take(Stream::Owner& owner) {
  auto idle = take_idle(owner, false);
  return idle ? std::move(idle) : dial(owner);
}

std::unique_ptr<Stream> Pool::dial(Stream::Owner& owner) {
  if (!idle_.empty()) {
    discard(loop_, idle_.back().stream);
    idle_.pop_back();
  }
  return std::make_unique<Stream>(loop_, owner, destination_);
}

void Pool::give(std::unique_ptr<Stream> stream, Duration keep_for) {
  if (idle_.size() >= limits::idle_upstreams || !stream->reusable()) return discard(loop_, stream);
  stream->hand_to(*this);
  stream->pause(false);
  idle_.push_back({std::move(stream), loop_.now(), loop_.now() + std::min(keep_for, max_idle_)});
}

void Pool::on_end(Stream& from, Stream::End /*end*/) {
  from.close();
  const auto idle =
      std::ranges::find(idle_, &from, [](const Idle& one) { return one.stream.get(); });
  // A server that closes within 500 ms has probably restarted, which says nothing of its timeout.
  if (idle != idle_.end() && loop_.now() - idle->since >= 500ms)
    max_idle_ = std::min(max_idle_, (loop_.now() - idle->since) / 2);
  if (closed_) closed_();
}

void Pool::sweep() {
  std::erase_if(idle_, [&](const Idle& idle) {
    return !idle.stream->is_open() || loop_.now() >= idle.until;
  });
}

void Pool::clear() {
  for (auto& idle : idle_) discard(loop_, idle.stream);
  idle_.clear();
}

}  // namespace squall::net
