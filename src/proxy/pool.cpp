#include "proxy/pool.h"

#include "base/limits.h"

namespace squall::proxy {

std::unique_ptr<Stream> Pool::take(Stream::Owner& owner) {
  while (!idle_.empty()) {
    auto idle = std::move(idle_.back());
    idle_.pop_back();
    if (idle.stream->reusable() && loop_.now() < idle.until) {
      idle.stream->hand_to(owner);
      return std::move(idle.stream);
    }
    discard(loop_, idle.stream);
  }
  return std::make_unique<Stream>(loop_, owner, destination_);
}

void Pool::give(std::unique_ptr<Stream> stream, Duration keep_for) {
  if (idle_.size() >= limits::idle_upstreams || !stream->reusable()) return discard(loop_, stream);
  stream->hand_to(*this);
  stream->pause(false);
  idle_.push_back({std::move(stream), loop_.now() + keep_for});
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

}  // namespace squall::proxy
