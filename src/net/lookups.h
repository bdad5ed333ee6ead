#pragma once

#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "net/destination.h"
#include "net/loop.h"

namespace squall::net {

// Finds destinations that were not known beforehand, each on a thread, since a look-up blocks.
class Lookups {
 public:
  // Given null where too many names are being looked up.
  using Found = std::function<void(const std::shared_ptr<const Destination>&)>;

  explicit Lookups(Loop& loop) : loop_(loop) {}

  // Calls back from the loop, never from within this call.
  void find(const Url& origin, Found found);

 private:
  struct Pending {
    std::vector<Found> waiting;
    std::jthread thread;
  };
  using Table = std::map<std::string, Pending>;

  Loop& loop_;
  std::shared_ptr<Table> pending_ = std::make_shared<Table>();
};

}  // namespace squall::net
