#include "runner/bypass_watch.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/limits.h"
#include "base/text.h"
#include "net/own_ports.h"

namespace squall::runner {
namespace {

constexpr Duration least_sample_interval = 20ms;
// Sampling holds up the proxy, so it gets a tenth of the time at most.
constexpr int sample_rest_factor = 10;

// The host's IP addresses, where they are known without a DNS lookup.
std::vector<std::string> numbers_of(const std::string& host) {
  if (equal_nocase(host, "localhost") || host == "0.0.0.0") return {"127.0.0.1", "::1"};
  in6_addr ignored{};
  const bool numeric = inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
                       inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
  return numeric ? std::vector{lower(host)} : std::vector<std::string>{};
}

// The client's port, if the socket is either side of a connection from this machine to one of
// `ends`.
std::optional<std::uint16_t> client_port(const process::Socket& socket,
                                         const std::vector<Address>& ends) {
  if (socket.listens) return std::nullopt;
  if (std::ranges::count(ends, socket.peer) > 0) return socket.local.port;
  const bool from_here = socket.peer.host == socket.local.host || socket.peer.host == "127.0.0.1";
  if (from_here && std::ranges::count(ends, socket.local) > 0) return socket.peer.port;
  return std::nullopt;
}

bool listens_at(const process::Socket& socket, const Address& end) {
  return socket.listens && socket.local.port == end.port &&
         (socket.local.host == end.host || socket.local.host == "0.0.0.0" ||
          socket.local.host == "::");
}

}  // namespace

// A link that is not to be watched gets no `ends`.
BypassWatch::Link BypassWatch::link_to(const Address& address) const {
  Link link{.address = address};
  for (auto& host : numbers_of(address.host)) link.ends.push_back({std::move(host), address.port});
  for (const auto& dependency : plan_.dependencies) {
    if (dependency.is_local()) continue;
    const bool same_name = equal_nocase(dependency.upstream.address.host, address.host);
    const auto resolved = ports_.route(dependency.name).destination->resolved();
    for (const auto& endpoint : resolved->endpoints) {
      const auto end = net::address_of(endpoint);
      if (same_name) link.ends.push_back({end.host, address.port});
      if (std::ranges::count(link.ends, end) == 0) continue;
      // Clients register and fetch keys at URLs that squall does not rewrite in a discovery
      // document.
      if (dependency.protocol->issues_credentials) return {};
      link.upstream_of = dependency.name;
    }
  }
  return link;
}

void BypassWatch::read_links(const std::string& dependency, std::string_view text) {
  const auto known = links_.size();
  for (const auto& address : protocols::linked_addresses(text)) {
    if (std::ranges::count(links_, address, &Link::address) > 0) continue;
    auto link = link_to(address);
    link.given_by = dependency;
    const bool has_room = links_.size() < limits::linked_addresses || !link.upstream_of.empty();
    if (!link.ends.empty() && has_room) links_.push_back(std::move(link));
  }
  set_aside_connections(known);
}

std::vector<process::Socket> BypassWatch::sockets() const {
  std::set<std::uint16_t> ports;
  for (const auto& link : links_)
    if (!link.ends.empty()) ports.insert(link.address.port);
  return process::sockets_on(ports);
}

// Connections that already exist were not made by following these links. A link to squall's own
// port, or to the agent's, bypasses nothing.
void BypassWatch::set_aside_connections(std::size_t first_link) {
  if (first_link == links_.size()) return;
  const auto now = monotonic_now();
  const auto table = sockets();
  auto own = process::sockets_held_under(agent_());
  own.merge(process::own_sockets());
  for (auto& link : std::span(links_).subspan(first_link)) {
    link.since = now;
    link.connections.clear();
    for (const auto& socket : table) {
      if (const auto port = client_port(socket, link.ends)) link.connections[*port] = Owner::other;
      const auto serves = [&](const Address& end) { return listens_at(socket, end); };
      if (link.upstream_of.empty() && own.contains(socket.inode) &&
          std::ranges::any_of(link.ends, serves))
        link.ends.clear();
    }
  }
}

void BypassWatch::begin() { set_aside_connections(0); }

void BypassWatch::look() {
  std::vector<std::pair<std::uint64_t, Owner*>> open;
  const auto table = sockets();
  for (auto& link : links_) {
    for (const auto& socket : table) {
      const auto port = client_port(socket, link.ends);
      if (!port || net::dialled_from(*port, link.since)) continue;
      auto& owner = link.connections[*port];
      if (owner == Owner::unknown && socket.inode != 0 && socket.local.port == *port)
        open.emplace_back(socket.inode, &owner);
    }
  }
  if (open.empty()) return;
  const auto agents = process::sockets_held_under(agent_());
  // A socket that is not among the agent's may just have closed. It is another program's only if it
  // is still open after the search.
  const auto later = sockets();
  for (const auto& [inode, owner] : open) {
    if (agents.contains(inode))
      *owner = Owner::agent;
    else if (std::ranges::count(later, inode, &process::Socket::inode) > 0)
      *owner = Owner::other;
  }
}

void BypassWatch::sample() {
  const auto began = monotonic_now();
  if (links_.empty() || began < next_sample_) return;
  look();
  next_sample_ =
      began + std::max(least_sample_interval, (monotonic_now() - began) * sample_rest_factor);
}

std::optional<history::Gap> BypassWatch::end() {
  look();
  for (const auto& link : links_) {
    const auto bypasses = [&](const auto& connection) {
      return connection.second != Owner::other && !net::dialled_from(connection.first, link.since);
    };
    if (std::ranges::none_of(link.connections, bypasses)) continue;
    return history::Gap{
        fmt::format("calls went unseen: a reply of {} linked to {}, which was then called directly",
                    link.given_by, link.address.text()),
        link.upstream_of.empty()
            ? "Add that address under `dependencies`, with `intercept: true`."
            : fmt::format("Add `intercept: true` to the dependency {}, or have the agent join the "
                          "link's path to the URL that it is given.",
                          link.upstream_of)};
  }
  return std::nullopt;
}

}  // namespace squall::runner
