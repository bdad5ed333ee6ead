#pragma once

#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "net/destination.h"
#include "net/loop.h"

namespace squall::net {

// Resolves hosts that were not known at start-up. Each look-up blocks, so it gets its own thread.
class Lookups {
 public:
  // Called with null if too many look-ups are already in progress.
  using Found = std::function<void(const std::shared_ptr<const Destination>&)>;

  explicit Lookups(Loop& loop) : loop_(loop) {}

  // Calls back from the loop, never from within this call.
  void find(const Url& origin, Found found);
  // The same, for another server of that destination's cluster.
  void find_peer(const std::shared_ptr<const Destination>& known, const Address& peer, Found found);

 private:
  struct Pending {
    std::vector<Found> waiting;
    std::jthread thread;
  };
  using Table = std::map<std::string, Pending>;
  void start(const std::string& key, std::function<std::shared_ptr<Destination>()> look_up,
             Found found);

  Loop& loop_;
  std::shared_ptr<Table> pending_ = std::make_shared<Table>();
};

}  // namespace squall::net
