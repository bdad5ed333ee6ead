#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/sockets.h"
#include "relay/route.h"

namespace squall::gateway {

// What the running gateway has that a new plan can go on using.
struct InUse {
  std::map<std::string, std::shared_ptr<const relay::Route>> routes;  // by dependency
  std::map<std::string, std::shared_ptr<tasks::Counters>> counters;
  std::vector<Address> listening;
  std::optional<Address> spans;
};

// A plan with every name in it looked up and every new port bound.
struct Routing {
  struct Served {
    std::shared_ptr<const relay::Route> route;
    Fd socket;  // closed where the gateway listens at that address already
  };
  std::shared_ptr<const plan::Plan> plan;
  std::vector<Served> served;
  Fd spans;
  std::map<std::string, std::shared_ptr<const net::Destination>> agents;  // by origin
};

// Blocks for as long as DNS does, so a running gateway calls it on a thread of its own. Throws if
// the plan cannot be served.
Routing prepare_routing(std::shared_ptr<const plan::Plan> plan, const InUse& in_use,
                        Sockets& sockets);

// Whether connections opened under the old settings may stay open under the new ones.
bool same_connection_settings(const plan::Dependency& was, const plan::Dependency& now);

}  // namespace squall::gateway
