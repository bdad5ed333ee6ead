#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "capture/interception.h"
#include "net/listener.h"
#include "net/refused_connections.h"
#include "relay/proxy.h"

namespace squall::capture {

// Where an agent that squall starts reaches the relay: a port for each dependency, and optionally a
// forward proxy.
class Ports {
 public:
  // `configure` is called once for each route, as it is made.
  Ports(net::Loop& loop, tasks::CallPolicy& policy, std::function<void(relay::Route&)> configure);

  // Starts listening for the dependency. Throws RunError for a busy port.
  void add(const plan::Dependency& dependency);
  // Starts the forward proxy. Throws as Interception does.
  void intercept(const AgentEnvironment& environment, Means means);
  Interception* interception() { return interception_ ? &*interception_ : nullptr; }

  // A route is made when it is first needed, so a host that is never called is never looked up.
  const relay::Route& route(const std::string& dependency);
  // Serves a connection as if it had come to the dependency's port.
  void serve(const std::string& dependency, Fd client);
  std::vector<std::pair<plan::Dependency, Address>> served() const;
  bool is_own(const Address& address) const;

  // The variables that hold a dependency's URL.
  plan::Pairs url_variables() const;
  // Those that send other calls to the forward proxy, which must get the calls to `hosts`.
  plan::Pairs proxy_variables(const std::vector<Address>& hosts) const;

  // Has each of the route's connections ask the policy again what it allows.
  void review(const relay::Route& route) { proxy_.review(&route); }

  bool sees_refusals(const std::string& dependency);
  // Closes the port, so that connections are really refused. `on_refused` is called for each.
  void close(const std::string& dependency, std::function<void()> on_refused);
  void reopen(const std::string& dependency);

  relay::Proxy& proxy() { return proxy_; }

 private:
  struct Port {
    plan::Dependency dependency;
    Address address;
    std::shared_ptr<const relay::Route> route;
    ForwardProxy::Routes intercepted;
    std::shared_ptr<net::Listener> listener;  // null while the port is closed
    Fd reserved;                              // keeps other programs from the closed port
    std::shared_ptr<net::RefusedConnectionCounter> refused_connections;
    std::optional<bool> sees_refusals;
    std::function<void()> on_refused;
  };
  bool is_captured(const Port& port) const;
  Port* find(const std::string& dependency);
  const std::shared_ptr<const relay::Route>& route_of(Port& port);
  void listen(Port& port, Fd socket);
  void serve_intercepted(const std::shared_ptr<const relay::Route>& route, Fd client);
  // Whether the route's port is closed. If so, the client is reset when its socket closes.
  bool turns_away(const relay::Route& route, const Fd& client);

  net::Loop& loop_;
  std::function<void(relay::Route&)> configure_;
  relay::Proxy proxy_;
  std::list<Port> ports_;
  std::optional<Interception> interception_;
};

}  // namespace squall::capture
