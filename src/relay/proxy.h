#pragma once

#include <functional>
#include <list>
#include <memory>

#include "net/loop.h"
#include "relay/peers.h"
#include "relay/route.h"
#include "tasks/call_policy.h"

namespace squall::relay {

struct Port;

// A server that is a process, and speaks on its standard input and output.
struct ServerProcess {
  Fd input;
  Fd output;
  std::function<void()> kill;  // afterwards its output ends
};

// One thread's share of the proxy. All of it is to be called on the loop's thread.
class Proxy {
 public:
  Proxy(net::Loop& loop, tasks::CallPolicy& policy);
  ~Proxy();

  void serve(const std::shared_ptr<const Route>& route, Fd client);
  void serve(const plan::Dependency& dependency, Fd client, ServerProcess server);
  // Closes each of the route's connections as soon as that harms no call; null means every route.
  // Without `now`, an idle client gets a moment to send one more request and be told to close.
  void drain(const Route* route, bool now);
  // The same for HTTP alone, whose clients can be told to connect again. Peers' ports close too.
  void drain_http();
  // Releases the calls that a stopped experiment still holds; null means every route.
  void review(const Route* route = nullptr);
  // Frees descriptors: idle upstream connections, and some clients that have long been idle.
  void make_room();
  bool awaits_any_upstream() const;
  bool has_open_poll() const;
  bool busy_since(const std::string& dependency, Duration time) const;
  PeerListeners& peers() { return peers_; }
  const PeerListeners& peers() const { return peers_; }

 private:
  Port& port_of(const std::shared_ptr<const Route>& route);
  void sweep();
  void serve_at(const std::shared_ptr<const Route>& route, Fd client,
                std::shared_ptr<const net::Destination> server);

  net::Loop& loop_;
  tasks::CallPolicy& policy_;
  std::list<Port> ports_;
  net::Timer sweep_;
  PeerListeners peers_{loop_, std::bind_front(&Proxy::serve_at, this)};
};

}  // namespace squall::relay
