#include "capture/ports.h"

#include <algorithm>

namespace squall::capture {

Ports::Ports(net::Loop& loop, tasks::CallPolicy& policy,
             std::function<void(relay::Route&)> configure)
    : loop_(loop), configure_(std::move(configure)), proxy_(loop, policy) {
  // A peer's port stays open, so a reset stands in for the refusal.
  proxy_.peers().turns_away = [this](const relay::Route& route, const Fd& client) {
    return turns_away(route, client);
  };
}

void Ports::add(const plan::Dependency& dependency) {
  auto socket =
      net::listen_on(dependency.listen.value_or(Address{"127.0.0.1", 0}), dependency.name);
  ports_.push_back({dependency, net::local_address(socket.get())});
  listen(ports_.back(), std::move(socket));
}

void Ports::intercept(const AgentEnvironment& environment, Means means) {
  interception_.emplace(loop_, environment, means,
                        std::bind_front(&Ports::serve_intercepted, this));
}

void Ports::listen(Port& port, Fd socket) {
  port.listener = std::make_shared<net::Listener>(
      loop_, std::move(socket),
      [this, &port](Fd client) { proxy_.serve(route_of(port), std::move(client)); });
}

// The forward proxy's port serves other hosts too, and cannot be closed. A reset before the first
// reply is the nearest thing: during a TLS handshake, clients take it for a failure to connect.
void Ports::serve_intercepted(const std::shared_ptr<const relay::Route>& route, Fd client) {
  if (!turns_away(*route, client)) proxy_.serve(route, std::move(client));
}

bool Ports::turns_away(const relay::Route& route, const Fd& client) {
  const auto* port = find(route.dependency.name);
  if (port == nullptr || port->listener) return false;
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(client.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  // A copy, as this attempt may be the one that opens the port again.
  if (const auto on_refused = port->on_refused) on_refused();
  return true;
}

// Other protocols' connections are sent to their own ports.
bool Ports::is_captured(const Port& port) const {
  return interception_ && interception_->means.sockets && port.dependency.protocol->over_http;
}

void Ports::serve(const std::string& dependency, Fd client) {
  proxy_.serve(route_of(*find(dependency)), std::move(client));
}

Ports::Port* Ports::find(const std::string& dependency) {
  const auto found = std::ranges::find_if(
      ports_, [&](const Port& port) { return port.dependency.name == dependency; });
  return found == ports_.end() ? nullptr : &*found;
}

const std::shared_ptr<const relay::Route>& Ports::route_of(Port& port) {
  if (port.route) return port.route;
  auto route = std::make_shared<relay::Route>(port.dependency, port.address);
  configure_(*route);
  // A captured client that checks the certificate expects the upstream's name in it.
  if (route->negotiated && interception_ && !port.dependency.tls)
    route->negotiated->with_client =
        interception_->forward_proxy.impersonate(port.dependency.upstream.address.host);
  if (port.dependency.intercept || is_captured(port))
    port.intercepted = interception_->forward_proxy.open(*route);
  // Calls that come by the dependency's own variable take the same way out.
  if (port.dependency.intercept) route->destination = port.intercepted.front()->destination;
  return port.route = std::move(route);
}

const relay::Route& Ports::route(const std::string& dependency) {
  return *route_of(*find(dependency));
}

std::vector<std::pair<plan::Dependency, Address>> Ports::served() const {
  std::vector<std::pair<plan::Dependency, Address>> all;
  all.reserve(ports_.size());
  for (const auto& port : ports_) all.emplace_back(port.dependency, port.address);
  return all;
}

bool Ports::is_own(const Address& address) const {
  return (interception_ && address == interception_->forward_proxy.address()) ||
         std::ranges::count(ports_, address, &Port::address) > 0 ||
         proxy_.peers().listens_at(address);
}

plan::Pairs Ports::url_variables() const {
  plan::Pairs variables;
  for (const auto& port : ports_)
    for (const auto& name : port.dependency.env)
      variables.emplace_back(name, relay::value_of_variable(name, port.dependency, port.address));
  return variables;
}

plan::Pairs Ports::proxy_variables(const std::vector<Address>& hosts) const {
  if (!interception_) return {};
  std::vector<Address> own;
  own.reserve(ports_.size());
  for (const auto& port : ports_)
    own.push_back(relay::url_at(port.dependency, port.address).address);
  return interception_->variables(hosts, own);
}

bool Ports::sees_refusals(const std::string& dependency) {
  auto& port = *find(dependency);
  const auto& served = port.dependency;
  if ((served.intercept || is_captured(port)) && served.env.empty() && !served.listen) return true;
  if (!port.sees_refusals)
    port.sees_refusals = net::RefusedConnectionCounter::permitted(port.address);
  return *port.sees_refusals;
}

void Ports::close(const std::string& dependency, std::function<void()> on_refused) {
  auto& port = *find(dependency);
  if (!port.listener) return;
  if (sees_refusals(dependency)) {
    port.on_refused = on_refused;
    port.refused_connections =
        std::make_shared<net::RefusedConnectionCounter>(loop_, port.address, std::move(on_refused));
  }
  // A child that is being started shares the socket, so closing alone might leave it listening.
  shutdown(port.listener->socket(), SHUT_RDWR);
  port.listener.reset();
  port.reserved = net::reserve(port.address, dependency);
  proxy_.drain(route_of(port).get(), true);
  for (const auto& route : port.intercepted) proxy_.drain(route.get(), true);
}

void Ports::reopen(const std::string& dependency) {
  auto& port = *find(dependency);
  if (port.listener) return;
  if (port.refused_connections) port.refused_connections->stop();
  loop_.dispose(std::move(port.refused_connections));
  port.on_refused = {};
  listen(port, net::listen_on(port.address, dependency));
  port.reserved.close();
}

}  // namespace squall::capture
