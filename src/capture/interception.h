#pragma once

#include "capture/forward_proxy.h"
#include "capture/trust_store.h"

namespace squall::capture {

// A forward proxy for one run, and what an agent needs in order to use it.
struct Interception {
  // Throws UsageError for the user's own proxy, and RunError.
  Interception(net::Loop& loop, const AgentEnvironment& environment, ForwardProxy::Serve serve)
      : upstream_proxies(own_proxies(environment)),
        forward_proxy(loop, upstream_proxies, std::move(serve)),
        trust(forward_proxy.root(), environment) {}

  plan::Pairs variables(const std::vector<Address>& opened,
                        const std::vector<Address>& ports) const {
    auto all = proxy_variables(forward_proxy.address(), upstream_proxies.exempt, opened, ports);
    std::ranges::copy(trust.variables(), std::back_inserter(all));
    return all;
  }

  UpstreamProxies upstream_proxies;
  ForwardProxy forward_proxy;
  TrustStore trust;
};

}  // namespace squall::capture
