#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "net/listener.h"
#include "net/lookups.h"
#include "relay/route.h"

// The other servers of an upstream's cluster, its peers. Each gets a port of squall's when a reply
// first names it, and its connections belong to the upstream's route.
namespace squall::relay {

// What a route's threads share.
struct PeerTable {
  struct Peer {
    Address server;
    std::uint16_t port = 0;
    std::shared_ptr<const net::Destination> destination;  // null until it is resolved
  };
  std::mutex mutex;
  std::map<int, Peer> by_node;
  std::weak_ptr<const Route> renewed;  // the route after a reload, with its new certificates
  bool closed = false;
};

// A route that replaces `old` on the same address keeps its peers, and what is known of them.
void inherit_cluster(const std::shared_ptr<Route>& route, const Route& old);

// The host at which this client of the route can reach squall's other ports.
std::string host_for_client(const Route& route, const Fd& client);

// The ports that one thread has opened.
class PeerListeners {
 public:
  using Serve = std::function<void(const std::shared_ptr<const Route>& route, Fd client,
                                   std::shared_ptr<const net::Destination> server)>;
  PeerListeners(net::Loop& loop, Serve serve) : loop_(loop), serve_(std::move(serve)) {}

  // Nothing if no port can be opened.
  std::optional<std::uint16_t> port_for(const std::shared_ptr<const Route>& route, int node,
                                        const Address& server);
  bool listens_at(const Address& address) const;
  // For good. Null means every route.
  void close(const Route* route);

  // Asked of each new client.
  std::function<bool(const Route& route, const Fd& client)> turns_away;

 private:
  struct Opened {
    std::shared_ptr<const Route> route;
    int node = 0;
    Address address;
    Fd socket;  // until the peer's name is resolved; its clients wait in the kernel's queue
    std::optional<net::Listener> listener;
  };
  void resolve(const std::shared_ptr<const Route>& route, int node, const Address& server);
  void accept(const Opened& port, Fd client);

  net::Loop& loop_;
  Serve serve_;
  std::list<Opened> ports_;
  net::Lookups lookups_{loop_};
};

}  // namespace squall::relay
