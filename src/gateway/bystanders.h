#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "gateway/doors.h"

namespace squall::gateway {

// Compares untreated traffic with the minute before an experiment was armed, since a pinned worker
// or a tripped breaker spreads beyond the tasks that were treated.
class Bystanders {
 public:
  Bystanders(std::map<std::string, Traffic>& traffic, const plan::Task& task);
  ~Bystanders();
  // How it has got worse of late, if it has.
  std::optional<std::string> check(Duration now);

 private:
  struct Watch {
    std::string name;
    std::shared_ptr<tasks::Counters> counters;
    blast::Health before;
    Duration slow;
    std::deque<std::pair<Duration, blast::Health>> recent;
  };
  std::vector<Watch> watches_;
};

}  // namespace squall::gateway
