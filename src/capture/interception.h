#pragma once

#include <optional>

#include "capture/forward_proxy.h"
#include "capture/trust_store.h"

namespace squall::capture {

// How an agent's calls to a host's own name come to squall.
struct Means {
  bool proxy_variables = false;
  bool sockets = false;
  bool needs_trust = true;  // some of those calls may use TLS
};

// A forward proxy for one run, and what an agent needs in order to use it.
struct Interception {
  // Throws UsageError for the user's own proxy, and RunError.
  Interception(net::Loop& loop, const AgentEnvironment& environment, Means means,
               ForwardProxy::Serve serve)
      : means(means),
        upstream_proxies(means.proxy_variables ? own_proxies(environment) : UpstreamProxies{}),
        forward_proxy(loop, upstream_proxies, std::move(serve)) {
    if (means.needs_trust) trust.emplace(forward_proxy.root(), environment);
  }

  plan::Pairs variables(const std::vector<Address>& opened,
                        const std::vector<Address>& ports) const {
    plan::Pairs all;
    if (means.proxy_variables)
      all = proxy_variables(forward_proxy.address(), upstream_proxies.exempt, opened, ports);
    if (trust) std::ranges::copy(trust->variables(), std::back_inserter(all));
    return all;
  }

  Means means;
  UpstreamProxies upstream_proxies;
  ForwardProxy forward_proxy;
  std::optional<TrustStore> trust;
};

}  // namespace squall::capture
