#include "net/lookups.h"

namespace squall::net {
namespace {

constexpr std::size_t lookups_at_once = 256;

}  // namespace

void Lookups::find(const Url& origin, Found found) {
  start(origin.origin(), [origin] { return Destination::to(origin); }, std::move(found));
}

void Lookups::find_peer(const std::shared_ptr<const Destination>& known, const Address& peer,
                        Found found) {
  start(
      known->url().origin() + " " + peer.text(), [known, peer] { return known->peer(peer); },
      std::move(found));
}

void Lookups::start(const std::string& key, std::function<std::shared_ptr<Destination>()> look_up,
                    Found found) {
  if (pending_->size() >= lookups_at_once && !pending_->contains(key))
    return loop_.post([found = std::move(found)] { found(nullptr); });
  auto& entry = (*pending_)[key];
  entry.waiting.push_back(std::move(found));
  if (entry.thread.joinable()) return;
  entry.thread = std::jthread(
      [&loop = loop_, weak = std::weak_ptr(pending_), look_up = std::move(look_up), key] {
        loop.post([weak, key, destination = look_up()] {
          const auto table = weak.lock();
          if (!table) return;
          const auto done = table->extract(key);
          for (const auto& waiting : done.mapped().waiting) waiting(destination);
        });
      });
}

}  // namespace squall::net
