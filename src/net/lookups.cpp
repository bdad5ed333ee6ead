#include "net/lookups.h"

namespace squall::net {
namespace {

constexpr std::size_t lookups_at_once = 256;

}  // namespace

void Lookups::find(const Url& origin, Found found) {
  const auto key = origin.origin();
  if (pending_->size() >= lookups_at_once && !pending_->contains(key))
    return loop_.post([found = std::move(found)] { found(nullptr); });
  auto& entry = (*pending_)[key];
  entry.waiting.push_back(std::move(found));
  if (entry.thread.joinable()) return;
  entry.thread = std::jthread([&loop = loop_, weak = std::weak_ptr(pending_), origin, key] {
    loop.post([weak, key, destination = Destination::to(origin)] {
      const auto table = weak.lock();
      if (!table) return;
      const auto done = table->extract(key);
      for (const auto& waiting : done.mapped().waiting) waiting(destination);
    });
  });
}

}  // namespace squall::net
