#include "relay/proxy.h"

#include <algorithm>

#include "relay/http_session.h"
#include "relay/relay.h"

namespace squall::relay {
namespace {

// A session may remove itself.
template <class Work>
void each_session(Port& port, Work work) {
  for (auto next = port.sessions.begin(); next != port.sessions.end();) work(**next++);
}

void drain_port(Port& port, bool now) {
  each_session(port, [&](Session& session) { session.drain(now); });
  port.pool.clear();
}

}  // namespace

Proxy::Proxy(net::Loop& loop, tasks::CallPolicy& policy)
    : loop_(loop), policy_(policy), sweep_(loop, [this] { sweep(); }) {
  sweep_.punctual = false;
  sweep_.after(1s);
}

Proxy::~Proxy() = default;

Port& Proxy::port_of(const std::shared_ptr<const Route>& route) {
  const auto port = std::ranges::find(ports_, route, &Port::route);
  return port != ports_.end() ? *port : ports_.emplace_back(loop_, policy_, route);
}

void Proxy::serve(const std::shared_ptr<const Route>& route, Fd client) {
  if (route->protocol().over_http)
    add_session<HttpSession>(port_of(route), std::move(client));
  else
    serve_at(route, std::move(client), route->destination);
}

void Proxy::serve_at(const std::shared_ptr<const Route>& route, Fd client,
                     std::shared_ptr<const net::Destination> server) {
  auto host = route->peers ? host_for_client(*route, client) : "";
  add_session<Relay>(port_of(route), std::move(client), std::move(server),
                     Relay::Cluster{&peers_, std::move(host)});
}

void Proxy::serve(const plan::Dependency& dependency, Fd client, ServerProcess server) {
  add_session<Relay>(port_of(std::make_shared<Route>(dependency, Address{})), std::move(client),
                     std::move(server));
}

void Proxy::drain(const Route* route, bool now) {
  if (!now) peers_.close(route);
  for (auto& port : ports_)
    if (route == nullptr || route == port.route.get()) drain_port(port, now);
}

void Proxy::drain_http() {
  peers_.close(nullptr);
  for (auto& port : ports_)
    if (port.route->protocol().over_http) drain_port(port, false);
}

void Proxy::review(const Route* route) {
  for (auto& port : ports_)
    if (route == nullptr || port.route.get() == route)
      each_session(port, [](Session& session) { session.review(); });
}

void Proxy::make_room() {
  for (auto& port : ports_) {
    port.pool.clear();
    int closed = 0;
    each_session(port, [&](Session& session) {
      if (session.expendable() && ++closed <= 64) session.drain(true);
    });
  }
}

bool Proxy::awaits_any_upstream() const {
  return std::ranges::any_of(ports_, [](const Port& port) {
    return std::ranges::any_of(port.sessions, &Session::awaits_upstream);
  });
}

bool Proxy::has_open_poll() const {
  return std::ranges::any_of(
      ports_, [](const Port& port) { return std::ranges::any_of(port.sessions, &Session::polls); });
}

bool Proxy::busy_since(const std::string& dependency, Duration time) const {
  return std::ranges::any_of(ports_, [&](const Port& port) {
    return port.route->dependency.name == dependency &&
           std::ranges::any_of(port.sessions,
                               [&](const auto& session) { return session->busy_since(time); });
  });
}

void Proxy::sweep() {
  for (auto& port : ports_) {
    each_session(port, [](Session& session) { session.sweep(); });
    port.pool.sweep();
  }
  // So that a route which a reload has replaced can be freed.
  ports_.remove_if([](const Port& port) { return port.sessions.empty() && port.pool.empty(); });
  sweep_.after(1s);
}

}  // namespace squall::relay
