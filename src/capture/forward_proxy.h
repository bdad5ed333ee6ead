#pragma once

#include <list>

#include "capture/proxy_connection.h"
#include "net/certificate_authority.h"
#include "net/listener.h"
#include "relay/route.h"

namespace squall::capture {

// Whether a request's target lies at or below the path of an upstream's URL.
bool is_under(std::string_view target, std::string_view prefix);

// A forward proxy on a free loopback port. It decrypts and relays calls to the hosts given to
// open(), and tunnels the rest untouched.
class ForwardProxy {
 public:
  using Serve = std::function<void(const std::shared_ptr<const relay::Route>&, Fd)>;
  using Routes = std::vector<std::shared_ptr<const relay::Route>>;

  ForwardProxy(net::Loop& loop, UpstreamProxies upstream_proxies, Serve serve);

  const Address& address() const { return address_; }
  // A listener's context that presents a certificate for this host, signed by that root.
  net::TlsContext impersonate(const std::string& host) const {
    return authority_.impersonate(host);
  }
  std::string root() const { return authority_.root(); }

  // From now on, calls to the route's upstream are intercepted. Returns the copies of the route
  // that serve them.
  Routes open(const relay::Route& route);
  // The upstream, by way of the user's own proxy if the agent would have used that.
  std::shared_ptr<const net::Destination> destination_for(
      const std::shared_ptr<const net::Destination>& upstream);
  // Serves a connection on which the client has begun to speak TLS or HTTP to that origin.
  void connect(const Url& origin, Fd socket);
  // Joins a connection to the address that its client dialled, or to `server` if that is open.
  void pass_on(const Address& to, Fd socket, Fd server = {});
  // Why that proxy did not connect squall to the host, if that was its latest failure.
  std::string refusal_for(const Address& host) const;
  // Whether the agent has talked to a host that is no dependency since the last call, or may now.
  bool used_other_host() {
    return std::exchange(links_.other_hosts_dialled, 0) > 0 || links_.to_other_host.use_count() > 1;
  }
  // If set, called with each host that a client asks for, early enough to open() it.
  std::function<void(const Url& origin)> on_host;

 private:
  struct InterceptedRoute {
    std::shared_ptr<const relay::Route> plain;
    std::shared_ptr<const relay::Route> direct;  // speaks the upstream's own scheme
    net::TlsContext http1;                       // for a host that several routes share
    std::shared_ptr<const net::Destination> local_route;
  };
  std::vector<const InterceptedRoute*> routes_to(const Url& origin) const;
  std::shared_ptr<const net::Destination> local_route_for(const Url& origin,
                                                          std::string_view target) const;
  Address listen(std::function<void(Fd)> accepted);

  Serve serve_;
  net::CertificateAuthority authority_;
  std::list<InterceptedRoute> routes_;
  ProxyConnection::Handlers handlers_;
  Links links_;
  std::list<net::Listener> listeners_;
  Address address_;
};

}  // namespace squall::capture
