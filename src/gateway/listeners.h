#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "blast/health.h"
#include "blast/recent_keys.h"
#include "gateway/routing.h"
#include "gateway/workers.h"

namespace squall::gateway {

// What is known of the traffic to one dependency, or to the agent itself.
struct Traffic {
  std::shared_ptr<tasks::Counters> counters = std::make_shared<tasks::Counters>();
  std::shared_ptr<ObservedTraffic> observed_traffic = std::make_shared<ObservedTraffic>();
  std::deque<blast::Health> seconds;  // running totals, one for each of the last minute's seconds
  std::uint64_t reported_unreachable = 0;
  std::shared_ptr<const relay::Route> route;  // null once a reload has removed it
  bool to_broker = false;

  blast::Health health() const { return counters->health(to_broker); }
};

// The gateway's listeners, and the route behind each. For the gateway's own thread.
class Listeners {
 public:
  explicit Listeners(Workers& workers);
  ~Listeners();

  InUse in_use() const;
  // Makes the listeners what the routing says. Connections that are open keep their old route until
  // their current request is answered.
  void open(Routing& routing);
  // On the ports that open() added. Their clients wait in the kernel's queue until then.
  void start_accepting();
  // Makes the listeners fail a proxy's checks, though they go on serving.
  void retire();
  // The agent's own port closes first: requests that came through it still need their dependencies.
  void close_entry();
  bool entry_busy();
  // Stops listening, and drains the connections of HTTP.
  void close();
  // Closes each Redis connection as soon as it is between commands.
  void drain_brokers();

  std::vector<int> sockets() const;
  std::int64_t connections() const;
  std::map<std::string, Traffic>& traffic() { return traffic_; }
  // Where canaries go, for the `task.http.url` of one of the plan's experiments.
  std::shared_ptr<const net::Destination> agent_at(const Url& url) const {
    return agents_.at(url.origin());
  }
  // Null until some experiment of the plan takes live tasks.
  const std::shared_ptr<blast::RecentKeys>& recent_keys() const { return recent_keys_; }
  // Once a second: remembers each route's health, and logs upstreams that could not be reached.
  void sample();

 private:
  struct Port {
    Address address;
    Fd socket;  // until the listener has it
    std::shared_ptr<const relay::Route> route;
    std::optional<net::Listener> listener;
  };
  void keep_keys_for(const plan::Plan& plan);
  bool has_room();
  void close_if(const std::function<bool(const relay::Route&)>& chosen);

  Workers& workers_;
  std::int64_t most_connections_;
  std::map<std::string, Traffic> traffic_;
  std::map<std::string, std::shared_ptr<const net::Destination>> agents_;  // by origin
  std::shared_ptr<blast::RecentKeys> recent_keys_;
  // Changed only while the acceptor's thread runs work for this one, which waits.
  std::vector<std::shared_ptr<Port>> listeners_;
  std::vector<std::shared_ptr<tasks::Counters>> counters_;
};

}  // namespace squall::gateway
