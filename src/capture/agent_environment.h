#pragma once

#include <string>

#include "capture/upstream_proxies.h"
#include "plan/plan.h"

// The variables that lead an agent through squall's forward proxy.
namespace squall::capture {

// The environment that the agent would have had without squall's proxy variables.
struct AgentEnvironment {
  plan::Pairs env;     // overrides squall's own environment; the last entry wins
  std::string folder;  // where the agent runs

  // Empty if it is not set.
  std::string value(const std::string& name) const;
};

// Throws UsageError for a proxy that squall cannot speak to.
UpstreamProxies own_proxies(const AgentEnvironment& environment);

// `opened` are the hosts that must come to the proxy; `ports` are squall's own, and need not.
plan::Pairs proxy_variables(const Address& proxy, const std::vector<std::string>& exempt,
                            const std::vector<Address>& opened, const std::vector<Address>& ports);

}  // namespace squall::capture
