#include "relay/peers.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace squall::relay {
namespace {

bool is_same_server(const Address& one, const Address& other) {
  const auto name = [](const Address& address) {
    return address.host == "127.0.0.1" ? "localhost" : lower(address.host);
  };
  return one.port == other.port && name(one) == name(other);
}

// With `listen`, a node's port is the same after a restart, and can be published beforehand.
Fd listen_for_node(const plan::Dependency& dependency, int node) {
  auto address = dependency.listen.value_or(Address{"127.0.0.1", 0});
  const auto usual = std::int64_t{address.port} + 1 + node;
  const bool fits = address.port != 0 && usual <= std::numeric_limits<std::uint16_t>::max();
  for (const auto port : {fits ? usual : 0, std::int64_t{0}}) {
    address.port = static_cast<std::uint16_t>(port);
    try {
      return net::listen_on(address, dependency.name);
    } catch (const RunError&) {
      continue;
    }
  }
  return {};
}

}  // namespace

void inherit_cluster(const std::shared_ptr<Route>& route, const Route& old) {
  if (!old.peers) return;
  route->peers = old.peers;
  route->codec_state = old.codec_state;
  const std::lock_guard lock(old.peers->mutex);
  old.peers->renewed = route;
}

std::string host_for_client(const Route& route, const Fd& client) {
  const auto& listen = route.dependency.listen;
  if (!listen || (listen->host != "0.0.0.0" && listen->host != "::")) return route.url.address.host;
  constexpr std::string_view mapped = "::ffff:";
  const auto host = net::local_address(client.get()).host;
  return host.starts_with(mapped) ? host.substr(mapped.size()) : host;
}

std::optional<std::uint16_t> PeerListeners::port_for(const std::shared_ptr<const Route>& route,
                                                     int node, const Address& server) {
  // A server may have been told to advertise squall's address.
  if (is_same_server(server, route->dependency.upstream.address) ||
      is_same_server(server, route->url.address))
    return route->url.address.port;
  auto& table = *route->peers;
  const std::lock_guard lock(table.mutex);
  auto peer = table.by_node.find(node);
  if (peer == table.by_node.end()) {
    if (table.closed || table.by_node.size() >= limits::cluster_servers) return std::nullopt;
    auto socket = listen_for_node(route->dependency, node);
    if (!socket) return std::nullopt;
    auto& opened = ports_.emplace_back();
    opened.route = route;
    opened.node = node;
    opened.address = net::local_address(socket.get());
    opened.socket = std::move(socket);
    peer = table.by_node.emplace(node, PeerTable::Peer{.port = opened.address.port}).first;
  }
  if (std::exchange(peer->second.server, server) != server) resolve(route, node, server);
  return peer->second.port;
}

void PeerListeners::resolve(const std::shared_ptr<const Route>& route, int node,
                            const Address& server) {
  lookups_.find_peer(route->destination, server, [this, route, node, server](const auto& found) {
    const std::lock_guard lock(route->peers->mutex);
    auto& peer = route->peers->by_node.at(node);
    // After a failure, the next reply that names the server has it looked up again.
    if (!found) peer.server = {};
    if (peer.server == server) peer.destination = found;
    for (auto& port : ports_)
      if (port.route->peers == route->peers && port.node == node && port.socket)
        port.listener.emplace(loop_, std::move(port.socket),
                              [this, &port](Fd client) { accept(port, std::move(client)); });
  });
}

void PeerListeners::accept(const Opened& port, Fd client) {
  auto& table = *port.route->peers;
  std::unique_lock lock(table.mutex);
  auto server = table.by_node.at(port.node).destination;
  auto route = table.renewed.lock();
  lock.unlock();
  if (!route) route = port.route;
  if (server && !(turns_away && turns_away(*route, client)))
    serve_(route, std::move(client), std::move(server));
}

bool PeerListeners::listens_at(const Address& address) const {
  return std::ranges::count(ports_, address, &Opened::address) > 0;
}

void PeerListeners::close(const Route* route) {
  ports_.remove_if([&](const Opened& port) {
    if (route != nullptr && route->peers != port.route->peers) return false;
    const std::lock_guard lock(port.route->peers->mutex);
    port.route->peers->closed = true;
    return true;
  });
}

}  // namespace squall::relay
