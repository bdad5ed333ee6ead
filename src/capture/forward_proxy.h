#pragma once

#include <list>

#include "capture/proxy_connection.h"
#include "net/certificate_authority.h"
#include "net/listener.h"
#include "relay/route.h"

namespace squall::capture {

// Whether a request's target lies at or below the path of an upstream's URL.
bool is_under(std::string_view target, std::string_view prefix);

// A forward proxy on a free loopback port. It opens connections to the hosts that it is told of,
// and carries the rest untouched.
class ForwardProxy {
 public:
  using Serve = std::function<void(const std::shared_ptr<const relay::Route>&, Fd)>;
  using Routes = std::vector<std::shared_ptr<const relay::Route>>;

  ForwardProxy(net::Loop& loop, UpstreamProxies upstream_proxies, Serve serve);

  const Address& address() const { return address_; }
  std::string root() const { return authority_.root(); }

  // From now on, what is meant for the route's upstream is served by the copies that it returns.
  Routes open(const relay::Route& route);
  // The upstream, by way of the user's own proxy if the agent would have used that.
  std::shared_ptr<const net::Destination> way_to(
      const std::shared_ptr<const net::Destination>& upstream);
  // Why that proxy did not connect squall to the host, if that was its latest failure.
  std::string turned_away(const Address& host) const;
  // If it is set, it hears of each host in time to open it.
  std::function<void(const Url& origin)> on_host;

 private:
  struct Line {
    std::shared_ptr<const relay::Route> plain;
    std::shared_ptr<const relay::Route> direct;  // speaks the upstream's own scheme
    net::TlsContext http1;                       // for a host that several lines share
    std::shared_ptr<const net::Destination> local_route;
  };
  std::vector<const Line*> lines_to(const Url& origin) const;
  std::shared_ptr<const net::Destination> local_route_for(const Url& origin,
                                                          std::string_view target) const;
  void connect(const Url& origin, Fd socket);
  Address listen(std::function<void(Fd)> accepted);

  Serve serve_;
  net::CertificateAuthority authority_;
  std::list<Line> lines_;
  ProxyConnection::Handlers handlers_;
  Links links_;
  std::list<net::Listener> listeners_;
  Address address_;
};

}  // namespace squall::capture
