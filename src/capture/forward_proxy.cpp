#include "capture/forward_proxy.h"

#include <openssl/ssl.h>

#include <algorithm>

#include "base/text.h"
#include "capture/request_router.h"
#include "capture/tunnel.h"

namespace squall::capture {
namespace {

// Past this, new connections to the forward proxy wait in the kernel's queue.
constexpr std::size_t carried_connections = 10'000;

bool same_host(const Address& a, const Address& b) {
  return a.port == b.port && equal_nocase(a.host, b.host);
}

}  // namespace

bool is_under(std::string_view target, std::string_view prefix) {
  while (prefix.ends_with('/')) prefix.remove_suffix(1);
  return target.starts_with(prefix) &&
         (target.size() == prefix.size() || contains("/?", target.substr(prefix.size(), 1)));
}

ForwardProxy::ForwardProxy(net::Loop& loop, UpstreamProxies upstream_proxies, Serve serve)
    : serve_(std::move(serve)), links_(loop, std::move(upstream_proxies)) {
  handlers_.wanted = [this](const Address& to) {
    return on_host || std::ranges::any_of(routes_, [&](const InterceptedRoute& entry) {
             return same_host(entry.plain->url.address, to);
           });
  };
  handlers_.connected = std::bind_front(&ForwardProxy::connect, this);
  handlers_.requested = [this](std::string_view bytes, Fd socket) {
    links_
        .add<RequestRouter>(std::move(socket), nullptr, std::nullopt,
                            std::bind_front(&ForwardProxy::local_route_for, this))
        .take(bytes);
  };
  auto socket = net::listen_on({"127.0.0.1", 0}, "`intercept`");
  address_ = net::local_address(socket.get());
  listeners_.emplace_back(
      loop, std::move(socket),
      [this](Fd client) { links_.add<ProxyConnection>(handlers_, std::move(client)); },
      [this] { return links_.open.size() < carried_connections; });
}

Address ForwardProxy::listen(std::function<void(Fd)> accepted) {
  auto socket = net::listen_on({"127.0.0.1", 0}, "`intercept`");
  auto address = net::local_address(socket.get());
  listeners_.emplace_back(links_.loop, std::move(socket), std::move(accepted));
  return address;
}

std::shared_ptr<const net::Destination> ForwardProxy::destination_for(
    const std::shared_ptr<const net::Destination>& upstream) {
  const Url origin{.scheme = upstream->url().scheme, .address = upstream->url().address};
  if (links_.upstream_proxies.proxy_for(origin) == nullptr) return upstream;
  return upstream->through(listen([this, origin](Fd socket) {
    // Proxies seldom grant a tunnel for plain HTTP.
    if (origin.tls())
      links_.add<Tunnel>(std::move(socket)).open(origin.address, false);
    else
      links_.add<RequestRouter>(std::move(socket), nullptr, origin, nullptr);
  }));
}

std::string ForwardProxy::refusal_for(const Address& host) const {
  return links_.last_refusal.first == host ? links_.last_refusal.second : "";
}

ForwardProxy::Routes ForwardProxy::open(const relay::Route& route) {
  const auto& upstream = route.dependency.upstream;
  const auto destination = destination_for(route.destination);
  const auto copy = [&](net::TlsContext tls) {
    auto made = std::make_shared<relay::Route>(route);
    made->destination = destination;
    made->url = upstream;
    made->intercepted = made->keeps_host = true;
    made->listener_tls = std::move(tls);
    // The client connected to the server's real address, so that address is not rewritten.
    if (made->relocation)
      std::erase_if(made->relocation->moves,
                    [&](const auto& move) { return move.upstream == upstream.origin(); });
    return made;
  };
  auto& entry = routes_.emplace_back();
  entry.direct = entry.plain = copy(nullptr);
  if (upstream.tls()) {
    entry.direct = copy(authority_.impersonate(upstream.address.host));
    entry.http1 = authority_.impersonate(upstream.address.host);
    SSL_CTX_set_alpn_select_cb(entry.http1.get(), nullptr, nullptr);
  }
  // TCP, as a pair of local sockets cannot carry a reset.
  const auto local_route =
      listen([this, &entry](Fd client) { serve_(entry.plain, std::move(client)); });
  entry.local_route = net::Destination::to({.scheme = "http", .address = local_route});
  return {entry.plain, entry.direct};
}

std::vector<const ForwardProxy::InterceptedRoute*> ForwardProxy::routes_to(
    const Url& origin) const {
  if (on_host) on_host(origin);
  std::vector<const InterceptedRoute*> found;
  for (const auto& entry : routes_)
    if (entry.plain->url.tls() == origin.tls() &&
        same_host(entry.plain->url.address, origin.address))
      found.push_back(&entry);
  return found;
}

// The longest path that fits. A request that fits none still needs a way to the host.
std::shared_ptr<const net::Destination> ForwardProxy::local_route_for(
    const Url& origin, std::string_view target) const {
  const auto routes = routes_to(origin);
  const auto best = std::ranges::max_element(routes, {}, [&](const InterceptedRoute* entry) {
    const auto& prefix = entry->plain->url.path;
    return is_under(target, prefix) ? prefix.size() + 1 : 0;
  });
  return best == routes.end() ? nullptr : (*best)->local_route;
}

void ForwardProxy::pass_on(const Address& to, Fd socket, Fd server) {
  links_.add<Tunnel>(std::move(socket)).open_directly(to, std::move(server));
}

void ForwardProxy::connect(const Url& origin, Fd socket) {
  const auto routes = routes_to(origin);
  if (routes.empty()) return links_.add<Tunnel>(std::move(socket)).open(origin.address, false);
  if (routes.size() == 1) return serve_(routes.front()->direct, std::move(socket));
  links_.add<RequestRouter>(std::move(socket), routes.front()->http1.get(), origin,
                            std::bind_front(&ForwardProxy::local_route_for, this));
}

}  // namespace squall::capture
